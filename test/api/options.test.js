'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { QUIET, between, onlyStall, noStall } = require('../support/expect')

test('a bad argument throws a TypeError or RangeError that names it', async (t) => {
  const outcomes = await run(({ loopscope }) => {
    const badOptions = {
      stallThreshold: [50],
      logger: ['pino', 42, {}],
      logIntervalMs: [0, -1, NaN, '1000'],
      labels: ['sso', ['sso'], { version: 2 }],
      detail: ['everything', 1, null],
      stallThresholdMs: [0, -5, NaN, '50', null, 50n],
      largeDrain: [1000, { microtasks: -1 }, { durationMs: 'long' }, { microtask: 5 }],
      hangAfterMs: [0, -1, NaN, '5s'],
      hangOutput: [-1, 1.5, '', true, {}],
    }
    const calls = Object.entries(badOptions).flatMap(([name, values]) => {
      return values.map((value) => [name, value, () => loopscope.start({ [name]: value })])
    })
    for (const windowMs of [999, 900_001, NaN, '1000']) {
      calls.push(['windowMs', windowMs, () => loopscope.metrics({ windowMs })])
    }
    calls.push(['window', 1000, () => loopscope.metrics({ window: 1000 })])
    calls.push(['options', 'full', () => loopscope.start('full')])
    calls.push(['stal', 'as an event', () => loopscope.on('stal', () => {})])
    calls.push(['listener', null, () => loopscope.on('stall', null)])
    return calls.map(([name, value, call]) => {
      const outcome = { name, value: require('node:util').inspect(value), thrown: 'nothing' }
      try {
        call()
      } catch (error) {
        const expected = error instanceof TypeError || error instanceof RangeError
        outcome.thrown = `${expected ? 'refused' : error.name}: ${error.message}`
      }
      return outcome
    })
  })
  for (const { name, value, thrown } of outcomes) {
    await t.test(`${name} ${value}`, () => assert.match(thrown, new RegExp(`^refused: .*${name}`, 's')))
  }
})

test('a refused call changes nothing', async () => {
  const { running, afterStop } = await run(async ({ loopscope, inPhase, spin }) => {
    const refuse = () => require('node:assert').throws(() => {
      loopscope.start({ stallThresholdMs: 5000, detail: 'phases', hangAfterMs: -1 })
    })
    refuse()
    const { metrics: running } = await loopscope.measure(() => inPhase('timers', () => spin(130)))
    loopscope.stop()
    refuse()
    return { running, afterStop: loopscope.metrics() }
  }, { options: QUIET })
  assert.equal(onlyStall(running).cause, 'callback')
  assert.equal(afterStop.status, 'stopped')
})

test('the stall threshold is 50 ms until it is set, and then keeps its value', async () => {
  const { short, long, raised, total } = await run(async ({ loopscope, inPhase, spin }) => {
    const block = async (ms) => (await loopscope.measure(() => inPhase('timers', () => spin(ms)))).metrics
    const [short, long] = [await block(35), await block(51)]
    loopscope.start({ stallThresholdMs: 400 })
    loopscope.start({ labels: { service: 'sso' }, stallThresholdMs: undefined })
    return { short, long, raised: await block(100), total: loopscope.metrics() }
  })
  // On a busy machine the short block may really take 50 ms.
  if (short.busy.maxMs < 49) noStall(short)
  onlyStall(long)
  noStall(raised)
  between(total.stalls.count, 1, 3, 'stalls kept through reconfiguration')
})

test('detail can change while it runs', async () => {
  const [full, phases, fullAgain] = await run(async ({ loopscope, inPhase, spin }) => {
    const results = []
    for (const detail of ['full', 'phases', 'full']) {
      loopscope.start({ detail })
      results.push((await loopscope.measure(() => inPhase('timers', () => spin(130)))).metrics)
    }
    return results
  }, { options: QUIET })
  assert.deepEqual([full, phases, fullAgain].map((m) => onlyStall(m).cause), ['callback', null, 'callback'])
  assert.equal(phases.tasks, null)
  between(fullAgain.tasks.maxMs, 128, fullAgain.elapsedMs * 1.01, 'tasks.maxMs')
})

test('a drain is large when it reaches either limit', async () => {
  const counts = await run(async ({ loopscope, inPhase }) => {
    const large = async (awaits, ms) => {
      const { metrics } = await loopscope.measure(() => inPhase('timers', async () => {
        for (let i = 0; i < awaits; i++) await null
        // Time without a CPU does not make a drain large, and a spin on a busy machine would have some.
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
      }))
      return metrics.microtasks.largeDrains
    }
    loopscope.start({ largeDrain: { durationMs: 100 } })
    const counts = { few: await large(900, 0), many: await large(1000, 0), slow: await large(1, 150) }
    loopscope.start({ largeDrain: { microtasks: 5000 } })
    return { ...counts, belowBoth: await large(2000, 15), raised: await large(5000, 0) }
  })
  assert.deepEqual(counts, { few: 0, many: 1, slow: 1, belowBoth: 0, raised: 1 })
})
