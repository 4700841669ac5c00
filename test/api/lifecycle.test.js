'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { KIT, launch, project, run, startNode } = require('../support/child')
const {
  REACHABLE_PHASES, NOISE_MS, QUIET, between, covers, onlyStall, noStall, addsUp,
} = require('../support/expect')

test("the entry script's top level is startup: no stall, no hang, in no other figure", async () => {
  const app = launch(async ({ loopscope, spin, settle }) => {
    const topLevelMs = spin(400)
    await settle()
    return { topLevelMs, metrics: loopscope.metrics() }
  }, { topLevel: true, options: { ...QUIET, hangAfterMs: 200 } })
  const { topLevelMs, metrics } = await app.result()
  between(metrics.startupMs, topLevelMs, topLevelMs + 2 * NOISE_MS, 'startupMs')
  between(metrics.elapsedMs, 0, 150 + 2 * NOISE_MS, 'elapsedMs')
  between(metrics.lag.maxMs, 0, NOISE_MS, 'lag.maxMs')
  between(metrics.tasks.maxMs, 0, NOISE_MS, 'tasks.maxMs')
  noStall(metrics)
  assert.equal(app.stderr, '')
})

test("an ES module entry's top level is startup too", async () => {
  const cwd = project({
    'app.mjs': `import { metrics } from 'loopscope'
      import kit from ${JSON.stringify(KIT)}
      const topLevelMs = kit.spin(400)
      kit.settle().then(() => kit.report({ topLevelMs, metrics: metrics() }))`,
  })
  const { topLevelMs, metrics } = await startNode(['app.mjs'], { cwd }).result()
  between(metrics.startupMs, topLevelMs, topLevelMs + 2 * NOISE_MS, 'startupMs')
  between(metrics.lag.maxMs, 0, NOISE_MS, 'lag.maxMs')
})

for (const phase of ['timers', 'poll', 'check', 'close']) {
  test(`loaded in a ${phase} callback, it sees the rest of that callback and the phases after`, async () => {
    const { blockMs, metrics, next } = await run(async ({ inPhase, spin, sleep }, phase) => {
      const blockMs = await inPhase(phase, () => {
        require('loopscope').start({ stallThresholdMs: 100 })
        return spin(200)
      })
      const loopscope = require('loopscope')
      await sleep(1)
      const next = await loopscope.measure(() => inPhase('check', () => spin(20)))
      loopscope.stop()
      return { blockMs, metrics: loopscope.metrics(), next }
    }, { input: phase, load: false })
    const stall = onlyStall(metrics)
    covers(stall.durationMs, blockMs, 'the stall')
    assert.equal(stall.phase, null)
    addsUp(metrics)
    covers(next.metrics.phases.check.totalMs, next.result, 'check.totalMs')
  })
}

test('stop() flushes, and the figures then stand still', async () => {
  const { blockMs, final, later, heard } = await run(async ({ loopscope, inPhase, spin, settle }) => {
    const blockMs = await inPhase('timers', () => spin(130))
    await inPhase('poll', () => loopscope.stop())
    const final = loopscope.metrics()
    const heard = []
    loopscope.on('stall', (stall) => heard.push(stall.phase))
    await inPhase('check', () => spin(130))
    loopscope.stop()
    await settle()
    return { blockMs, final, later: loopscope.metrics(), heard }
  }, { options: QUIET })
  assert.equal(final.status, 'stopped')
  covers(onlyStall(final).durationMs, blockMs, 'the stall')
  assert.deepEqual(later, final)
  assert.ok(!heard.includes('check'))
})

test('start() after stop() keeps the data and the options, and leaves out the gap', async () => {
  const { planted, metrics } = await run(async ({ loopscope, inPhase, spin, sleep, settle }) => {
    const planted = [await inPhase('timers', () => spin(130))]
    await inPhase('poll', () => loopscope.stop())
    await inPhase('check', () => spin(130))
    await sleep(1)
    loopscope.start()
    await sleep(1)
    planted.push(await inPhase('poll', () => spin(130)))
    await settle()
    return { planted, metrics: loopscope.metrics() }
  }, { options: { ...QUIET, detail: 'phases' } })
  assert.equal(metrics.status, 'running')
  assert.equal(metrics.tasks, null)
  assert.deepEqual(metrics.stalls.recent.map((stall) => stall.phase).sort(), ['poll', 'timers'])
  covers(metrics.busy.totalMs, planted[0] + planted[1], 'busy.totalMs')
  addsUp(metrics)
})

test('stop() and start() are safe from any callback', async () => {
  const { statuses, measured } = await run(async ({ loopscope, inPhase, spin }, phases) => {
    const statuses = []
    const cycle = () => {
      for (const step of ['stop', 'stop', 'start', 'start']) {
        loopscope[step]()
        statuses.push(loopscope.metrics().status)
      }
    }
    for (const phase of phases) await inPhase(phase, cycle)
    for (const queue of [queueMicrotask, process.nextTick]) {
      await new Promise((resolve) => queue(() => resolve(cycle())))
    }
    const keepAlive = setTimeout(() => {}, 10_000)
    await new Promise((resolve) => {
      loopscope.on('stall', function listener() {
        loopscope.off('stall', listener)
        resolve(cycle())
      })
      setImmediate(() => spin(120))
    })
    clearTimeout(keepAlive)
    process.on('exit', cycle)
    return { statuses, measured: await loopscope.measure(() => inPhase('check', () => spin(130))) }
  }, { input: REACHABLE_PHASES, options: QUIET })
  const cycles = REACHABLE_PHASES.length + 3
  assert.deepEqual(statuses, Array(cycles).fill(['stopped', 'stopped', 'running', 'running']).flat())
  assert.equal(onlyStall(measured.metrics).phase, 'check')
  covers(measured.metrics.busy.totalMs, measured.result, 'busy.totalMs')
})

test('each listener hears each stall until it is taken off', async () => {
  const { heard, startedAt, metrics } = await run(async ({ loopscope, inPhase, spin, settle }) => {
    const heard = { kept: [], removed: [] }
    const removed = (stall) => heard.removed.push(stall)
    loopscope.on('stall', (stall) => heard.kept.push(stall))
    loopscope.on('stall', removed)
    await settle()
    const [startedAt] = await inPhase('timers', () => [Date.now(), spin(130)])
    await settle()
    loopscope.off('stall', removed)
    await inPhase('check', () => spin(130))
    await settle()
    return { heard, startedAt, metrics: loopscope.metrics() }
  }, { options: QUIET })
  assert.deepEqual(heard.kept.map((stall) => stall.phase), ['timers', 'check'])
  assert.deepEqual(heard.removed, [heard.kept[0]])
  assert.deepEqual(metrics.stalls.recent.sort((a, b) => a.startedAt - b.startedAt).map((stall) => ({ ...stall, withheld: 0 })), heard.kept)
  between(heard.kept[0].startedAt, startedAt - NOISE_MS, startedAt + 5, 'startedAt')
})

for (const ending of ['an empty loop', 'process.exit()']) {
  test(`a stall just before ${ending} still reaches its listener`, async () => {
    const app = launch(async ({ loopscope, report, inPhase, spin }, ending) => {
      loopscope.on('stall', report)
      await inPhase('timers', () => spin(130))
      if (ending === 'process.exit()') await inPhase('poll', () => process.exit(0))
    }, { input: ending, options: QUIET })
    await app.result()
    assert.deepEqual(app.reports.map((stall) => stall.phase), ['timers'])
  })
}

test('it holds nothing that keeps the process alive, and leaves the exit code alone', async () => {
  const app = launch(({ loopscope, report }) => {
    loopscope.start({ logger: () => {}, logIntervalMs: 1000 })
    loopscope.on('stall', () => {})
    loopscope.reader().metrics()
    process.on('beforeExit', () => report('beforeExit'))
    process.exitCode = 7
    report({ resources: process.getActiveResourcesInfo(), at: Date.now() })
  }, { topLevel: true })
  await app.ended
  const [{ resources, at }, ...events] = app.reports
  between(Date.now() - at, 0, 800, 'the time to exit')
  assert.deepEqual(resources.filter((name) => name === 'Timeout' || name === 'Immediate'), [])
  assert.deepEqual(events, ['beforeExit'])
  assert.equal(app.code, 7)
  assert.equal(app.stdout + app.stderr, '')
})
