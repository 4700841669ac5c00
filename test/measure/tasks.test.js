'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { PHASES, NOISE_MS, QUIET, between, near, covers, onlyStall } = require('../support/expect')

// measure() needs a few callbacks and promises of its own.
const OVERHEAD = 6

for (const phase of ['check', 'timers', 'poll']) {
  test(`two hundred ${phase} callbacks are two hundred tasks, whatever they queue`, async () => {
    const { result: plantedMs, metrics } = await run(({ loopscope, inPhase, spin }, phase) => {
      return loopscope.measure(async () => {
        const durations = await Promise.all(Array.from({ length: 200 }, (_, i) => inPhase(phase, () => {
          if (i % 2 === 0) process.nextTick(() => {})
          if (i % 3 === 0) queueMicrotask(() => {})
          return spin(0.3)
        })))
        return durations.reduce((a, b) => a + b)
      })
    }, { input: phase })
    const { tasks, phases } = metrics
    between(phases[phase].tasks, 200, 200 + OVERHEAD, `${phase}.tasks`)
    between(tasks.count, 200, 200 + 2 * OVERHEAD, 'tasks.count')
    assert.equal(PHASES.reduce((sum, name) => sum + phases[name].tasks, 0), tasks.count)
    between(tasks.p50Ms, 0.297, 1, 'tasks.p50Ms')
    between(tasks.totalMs, plantedMs, metrics.busy.totalMs * 1.01, 'tasks.totalMs')
  })
}

for (const phase of ['timers', 'poll']) {
  test(`a million awaits after an 80 ms ${phase} callback are timed apart from it, and counted`, async () => {
    const [small, large] = await run(async ({ loopscope, inPhase, spin }, phase) => {
      const storm = (callbackMs, awaits) => loopscope.measure(() => inPhase(phase, async () => {
        const spunMs = spin(callbackMs)
        await null
        const start = performance.now()
        for (let i = 1; i < awaits; i++) await null
        return { spunMs, drainMs: performance.now() - start }
      }))
      return [await storm(0, 1000), await storm(80, 1_000_000)]
    }, { input: phase })
    const { result: { spunMs, drainMs }, metrics: { microtasks, tasks } } = large
    near(microtasks.drains.maxMs, drainMs, 0.05, 'drains.maxMs')
    covers(tasks.maxMs, spunMs + drainMs, 'tasks.maxMs')
    // The two runs share their overhead, so the difference is exact.
    assert.equal(microtasks.executed - small.metrics.microtasks.executed, 999_000)
    between(microtasks.executed, 1_000_000, 1_000_000 + 4 * OVERHEAD, 'executed')
    near(microtasks.perDrain.max, 1_000_000, 0.01, 'perDrain.max')
    between(microtasks.largeDrains, 1, 2, 'largeDrains')
  })
}

test('empty drains are not counted, and the others have their size', async () => {
  const [empty, filled] = await run(async ({ loopscope }) => {
    const chain = async (microtasks) => (await loopscope.measure(() => new Promise((resolve) => {
      let left = 300
      setImmediate(function step() {
        if (left-- === 0) return resolve()
        for (let i = 0; i < microtasks; i++) queueMicrotask(() => {})
        setImmediate(step)
      })
    }))).metrics.microtasks
    return [await chain(0), await chain(7)]
  })
  between(empty.drains.count, 0, OVERHEAD, 'drains.count')
  between(empty.executed, 0, 4 * OVERHEAD, 'executed')
  assert.equal(filled.drains.count - empty.drains.count, 300)
  assert.equal(filled.executed - empty.executed, 2100)
  assert.equal(filled.perDrain.p50, 7)
})

test('the nextTick queue after an I/O callback is timed apart from it', async () => {
  const { result, metrics } = await run(({ loopscope, inPhase, spin }) => loopscope.measure(() => {
    return inPhase('poll', () => {
      const ticks = new Promise((resolve) => process.nextTick(() => resolve(spin(100))))
      return Promise.all([spin(100), ticks])
    })
  }))
  const [callbackMs, ticksMs] = result
  covers(metrics.nextTick.maxMs, ticksMs, 'nextTick.maxMs')
  covers(metrics.tasks.maxMs, callbackMs + ticksMs, 'tasks.maxMs')
  between(metrics.microtasks.drains.maxMs, 0, NOISE_MS, 'drains.maxMs')
})

test('no collection is missed in a synchronous burst of allocation', async () => {
  const { pauses, burst, metrics } = await run(async ({ loopscope, inPhase, sleep }) => {
    const pauses = []
    const { PerformanceObserver } = require('node:perf_hooks')
    new PerformanceObserver((list) => {
      for (const { startTime, duration, detail } of list.getEntries()) {
        pauses.push({ startTime, duration, kind: detail.kind })
      }
    }).observe({ entryTypes: ['gc'] })
    const { result: burst, metrics } = await loopscope.measure(() => inPhase('timers', () => {
      const start = performance.now()
      const kept = []
      for (let i = 0; i < 400_000; i++) kept[i % 16] = new Array(100).fill(i)
      for (let i = 0; i < 3; i++) globalThis.gc()
      return { start, end: performance.now() }
    }))
    await sleep(20)
    return { pauses, burst, metrics }
  }, { execArgv: ['--expose-gc', '--max-semi-space-size=1'] })
  const { NODE_PERFORMANCE_GC_MINOR, NODE_PERFORMANCE_GC_MAJOR } = require('node:perf_hooks').constants
  const kinds = [['minor', NODE_PERFORMANCE_GC_MINOR, 100], ['major', NODE_PERFORMANCE_GC_MAJOR, 3]]
  for (const [name, kind, atLeast] of kinds) {
    const all = pauses.filter((pause) => pause.kind === kind)
    const planted = all.filter(({ startTime }) => startTime >= burst.start && startTime <= burst.end)
    const plantedMs = planted.reduce((sum, pause) => sum + pause.duration, 0)
    between(planted.length, atLeast, Infinity, `${name} collections that Node saw`)
    between(metrics.gc[name].count, planted.length, all.length, `gc.${name}.count`)
    between(metrics.gc[name].totalMs, plantedMs / 2, plantedMs * 1.1 + NOISE_MS, `gc.${name}.totalMs`)
  }
})

test('a call from native code back into JavaScript is part of its task', async () => {
  const { result: plantedMs, metrics } = await run(({ loopscope, inPhase, spin }) => {
    const script = new (require('node:vm').Script)('1 + 1')
    return loopscope.measure(() => inPhase('timers', () => {
      let total = 0
      for (let i = 0; i < 50; i++) total += script.runInThisContext() && spin(3)
      return total
    }))
  }, { options: QUIET })
  between(metrics.tasks.count, 1, 2 * OVERHEAD, 'tasks.count')
  covers(metrics.tasks.maxMs, plantedMs, 'tasks.maxMs')
  assert.equal(onlyStall(metrics).cause, 'callback')
})

test('a drain that no call into JavaScript precedes is a task, with its function', async () => {
  const { result: plantedMs, metrics } = await run(({ loopscope, spin }) => loopscope.measure(async function resumed () {
    // V8 settles this promise by itself, and its timer does not keep the loop alive.
    const keepAlive = setTimeout(() => {}, 10_000)
    await Atomics.waitAsync(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20).value
    const spunMs = spin(120)
    clearTimeout(keepAlive)
    return spunMs
  }), { options: QUIET })
  covers(metrics.microtasks.drains.maxMs, plantedMs, 'drains.maxMs')
  covers(metrics.tasks.maxMs, plantedMs, 'tasks.maxMs')
  assert.ok(onlyStall(metrics).stack.some((frame) => frame.function === 'resumed'))
})
