'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { launch, run } = require('../support/child')

const reportOf = (...dumps) => readReport(dumps.map((text) => ({ url: 'dump', bytes: Buffer.from(text) })))

test('a dump has what metrics() gives, with stalls, routes, alerts and the profile, though nothing was recorded', async () => {
  const { live, dumps } = await run(async ({ loopscope, inPhase, burn, spin, sleep }) => {
    const fired = new Promise((resolve) => loopscope.on('alert', resolve))
    const alive = setInterval(() => {}, 50)
    await inPhase('timers', () => loopscope.job('export', function planted() { burn(100) }))
    await fired
    for (let turn = 0; turn < 30; turn++) await sleep(10).then(() => spin(1))
    clearInterval(alive)
    const early = await loopscope.dump()
    loopscope.stop()
    return { live: loopscope.metrics(), dumps: [String(await loopscope.dump()), String(early)] }
  }, { options: { recordIntervalMs: 100, labels: { version: '1.4.0' }, alerts: [{ name: 'stalled', metric: 'stalls.count', above: 0, windowMs: 1000 }] } })

  for (const report of [reportOf(dumps[0]), reportOf(...dumps)]) {
    const { figures, runs, intervals, hosts, labels, alerts } = report
    assert.ok(intervals > 1)
    for (const name of ['elapsedMs', 'iterations', 'lag', 'busy', 'tasks']) assert.deepEqual(figures[name], live[name], name)
    assert.deepEqual([runs, hosts.map(({ host }) => host), labels], [1, [require('node:os').hostname()], { version: ['1.4.0'] }])
    assert.deepEqual(figures.stalls, live.stalls)
    assert.ok(figures.blockers.some(({ stack }) => stack.some((frame) => frame.function === 'planted')))
    assert.deepEqual(figures.routes.map(({ route, requests }) => [route, requests]), [['export', 1]])
    assert.equal(figures.hotspots[0].function, live.hotspots[0].function)
    assert.equal(alerts[0].name, 'stalled')
  }
})

test('windowMs leaves out what came before, and is checked', async () => {
  const { dump, refusals } = await run(async ({ loopscope, inPhase, spin, sleep }) => {
    await inPhase('timers', () => loopscope.job('early', () => spin(60)))
    for (let turn = 0; turn < 20; turn++) await sleep(100).then(() => loopscope.job('late', () => loopscope.metrics()))
    const refusals = [{ windowMs: 10 }, { since: 1 }].map((options) => loopscope.dump(options).catch(({ message }) => message))
    return { dump: String(await loopscope.dump({ windowMs: 1000 })), refusals: await Promise.all(refusals) }
  })
  const { figures } = reportOf(dump)
  assert.ok(figures.elapsedMs >= 1000)
  assert.deepEqual(figures.routes.map(({ route }) => route), ['late'])
  assert.match(refusals[0], /windowMs must be a number from 1000 to 900000, not 10/)
  assert.match(refusals[1], /unknown option 'since'/)
})

test('it needs no thread of the pool, and neither exit nor the end of a worker waits for it', async () => {
  const app = launch(async ({ loopscope, report, startWorker }) => {
    const { once } = require('node:events')
    const worker = startWorker(() => {
      const again = () => require('loopscope').dump().then(() => again(require('node:worker_threads').parentPort.postMessage(0)))
      again()
    })
    await once(worker, 'message')
    await worker.terminate()
    require('node:child_process').execFileSync('mkfifo', ['fifo'])
    require('node:fs').open('fifo', 'r', () => {})
    report((await loopscope.dump()).length > 0)
    require('node:fs').openSync('fifo', 'w')
    loopscope.dump()
    setImmediate(() => setImmediate(() => setImmediate(process.exit, 0)))
  }, { env: { UV_THREADPOOL_SIZE: '1' } })
  assert.equal(await app.result(), true)
})

test('switched off, it gives no bytes', async () => {
  assert.equal(await run(async ({ loopscope }) => (await loopscope.dump()).length, { env: { LOOPSCOPE: 'off' } }), 0)
})
