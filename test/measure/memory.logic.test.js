'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT, launch, run, startNode } = require('../support/child')
const { near } = require('../support/expect')

const MB = 2 ** 20

async function reportOf(app, ...flags) {
  const { stdout } = await startNode([path.join(ROOT, 'bin/loopscope.js'), 'report', 'memory.ndjson', ...flags], { cwd: app.cwd }).ended
  return stdout.replace(/\n {4,}/g, ' ')
}

test("the figures are V8's and the kernel's, straight after a collection", async () => {
  const { before, memory, truth, limit } = await run(async ({ loopscope }) => {
    const before = loopscope.metrics().memory
    globalThis.kept = [Buffer.alloc(40 * 2 ** 20, 1), Array.from({ length: 500_000 }, (_, id) => ({ id }))]
    globalThis.gc()
    const truth = process.memoryUsage()
    return { before, truth, memory: loopscope.metrics().memory, limit: require('node:v8').getHeapStatistics().heap_size_limit }
  }, { execArgv: ['--expose-gc', '--max-old-space-size=300'] })
  assert.ok(before.heapUsedBytes > MB && before.rssBytes > before.heapUsedBytes)
  assert.deepEqual([before.heapLiveBytes, before.heapPressure], [null, null])
  near(memory.heapLiveBytes, truth.heapUsed, 0.03, 'heapLiveBytes')
  near(memory.externalBytes, truth.external, 0.03, 'externalBytes')
  near(memory.rssBytes, truth.rss, 0.25, 'rssBytes')
  assert.deepEqual([memory.heapLimitBytes, memory.heapLiveLimitBytes], [limit, 300 * MB])
  assert.equal(memory.heapPressure, memory.heapLiveBytes / (300 * MB))
})

test("without V8's hooks, memory is null", async () => {
  assert.deepEqual(await run(({ loopscope }) => [loopscope.metrics().memory], { env: { LOOPSCOPE: 'phases' } }), [null])
})

test('the limit of the live heap leaves out the young generation, however they are set', async () => {
  const limitOf = (settings) => run(({ loopscope }) => loopscope.metrics().memory.heapLiveLimitBytes / 2 ** 20, settings)
  const inWorker = ({ startWorker }, resourceLimits) => new Promise((resolve) => {
    const main = () => require('node:worker_threads').parentPort.postMessage(require('loopscope').metrics().memory)
    startWorker(main, { resourceLimits }).on('message', (memory) => resolve(memory.heapLiveLimitBytes / 2 ** 20))
  })
  const [byDefault, withSemiSpace, ...given] = await Promise.all([
    limitOf(),
    limitOf({ execArgv: ['--max-semi-space-size=128'] }),
    limitOf({ env: { NODE_OPTIONS: '--max-old-space-size=50 "--max_old_space_size=150"' } }),
    run(inWorker, { input: { maxOldGenerationSizeMb: 80, maxYoungGenerationSizeMb: 24 } }),
  ])
  near(byDefault, withSemiSpace, 0.01, 'the default')
  assert.deepEqual(given, [150, 80])
})

/** Keeps a megabyte at each turn, up to `mostMb`, and then replaces the oldest. */
function fill(mostMb, turns) {
  return launch(async ({ loopscope, report, sleep }, { mostMb, turns }) => {
    loopscope.start({ logger: report, record: 'memory.ndjson', recordIntervalMs: 100, stallThresholdMs: 5 })
    await sleep(1000)
    const kept = []
    for (let turn = 0; turn < turns; turn++) {
      kept[turn % mostMb] = Array.from({ length: 512 }, () => new Array(250).fill(turn))
      await sleep(25)
    }
    // Rules are evaluated once a second, and the last collection may only just have come.
    await sleep(1500)
  }, { input: { mostMb, turns }, execArgv: ['--max-old-space-size=128'], timeoutMs: 90_000 })
}

test('a leak gets a warning and an alert while there is room, and the report says what to do', async () => {
  const app = fill(1000, 112)
  await app.result()
  const warning = app.reports.find(({ event }) => event === 'loopscope.memory')
  assert.match(warning.message, /^the heap is (filling up|nearly full): [\d.]+ MB of 128 MB .* Suspect a leak: take two heap snapshots/)
  assert.ok(warning.level === 'warn' && warning.heapLiveBytes > 85 * MB && warning.heapLiveBytes < 115 * MB, warning.message)
  const blamed = app.reports.filter(({ cause, heapPressure, stack }) => cause === 'gc' && heapPressure > 0.67 && stack)
  assert.deepEqual(blamed, [])
  assert.match(await reportOf(app), /^Memory at the end: live heap .*\n {2}The live heap went from .*\n {2}The heap is .*\n {2}Suspect a leak/m)
  const { memory, alerts } = JSON.parse(await reportOf(app, '--json'))
  assert.ok(memory.heapPressure > 0.8)
  assert.deepEqual(alerts.map(({ name, blocker }) => [name, blocker]), [['heap-nearly-full', null]])
})

test('a cache that fills and levels off gets neither', async () => {
  const app = fill(56, 200)
  await app.result()
  assert.deepEqual(app.reports.filter(({ event }) => /memory|alert/.test(event)), [])
  const report = await reportOf(app)
  assert.match(report, /^Memory at the end: live heap/m)
  assert.doesNotMatch(report, /leak|outside the heap/)
})

test('lost back-pressure shows in the report, though the client has left since', async () => {
  const app = launch(async ({ loopscope, socketPair, sleep }) => {
    loopscope.start({ record: 'memory.ndjson' })
    await sleep(200)
    const [client, server] = await socketPair()
    for (let turn = 0; turn < 20; turn++) {
      server.write(Buffer.alloc(10 * 2 ** 20))
      await sleep(5)
    }
    await loopscope.measure(() => globalThis.gc())
    for (const socket of [server, client]) socket.on('error', () => {}).destroy()
    for (let turn = 0; turn < 3; turn++) await sleep(50).then(() => globalThis.gc())
  }, { execArgv: ['--expose-gc'] })
  await app.result()
  assert.match(await reportOf(app), /Memory grew outside the heap: Buffers .* to [\d.]{1,4} MB in .*, with a peak of (19|20)\d MB\. .*back-pressure/)
})

test('so does memory that V8 does not know of', async () => {
  const app = launch(async ({ loopscope, sleep }) => {
    loopscope.start({ record: 'memory.ndjson', recordIntervalMs: 100 })
    await sleep(400)
    // What a worker holds is unknown to this thread's V8, like an addon's.
    const code = 'globalThis.kept = Buffer.alloc(200 * 2 ** 20, 1); require("worker_threads").parentPort.on("message", () => {}).postMessage(0)'
    const worker = new (require('node:worker_threads').Worker)(code, { eval: true })
    await require('node:events').once(worker, 'message')
    await sleep(1000)
    loopscope.stop()
    await worker.terminate()
  }, { execArgv: ['--max-semi-space-size=4'] })
  await app.result()
  assert.match(await reportOf(app), /Memory grew outside the heap: resident memory that V8 does not know of went from/)
})
