'use strict'

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { run } = require('../support/child')
const {
  PHASES, NOISE_MS, QUIET, between, near, covers, onlyStall, noStall, addsUp,
} = require('../support/expect')

const SUMMARY = ['meanMs', 'p50Ms', 'p90Ms', 'p99Ms', 'p999Ms', 'maxMs']
const DISTRIBUTION = [...SUMMARY, 'count', 'totalMs']

function hasKeys(object, keys) {
  for (const key of keys) assert.ok(key in object, `no ${key} in ${JSON.stringify(object)}`)
}

function wellFormed(metrics) {
  assert.equal(metrics.status, 'running')
  assert.equal(metrics.reason, null)
  for (const key of ['elapsedMs', 'startupMs', 'iterations', 'requests', 'waitMs', 'dropped']) {
    between(metrics[key], 0, Infinity, key)
  }
  between(metrics.utilization, 0, 1, 'utilization')
  between(metrics.to, Date.now() - 60_000, Date.now(), 'to')
  assert.deepEqual(Object.keys(metrics.phases).sort(), [...PHASES].sort())
  hasKeys(metrics.gc, ['minor', 'major', 'incremental', 'weakcb'])
  hasKeys(metrics.microtasks, ['drains', 'executed', 'perDrain', 'largeDrains'])
  hasKeys(metrics.stalls, ['count', 'totalMs', 'recent', 'longest'])
  assert.ok(Array.isArray(metrics.blockers))
  const { busy, tasks, nextTick, microtasks, phases, gc, lag } = metrics
  const distributions = [busy, tasks, nextTick, microtasks.drains, ...Object.values({ ...phases, ...gc })]
  for (const distribution of distributions) {
    for (const key of DISTRIBUTION) between(distribution[key], 0, distribution.count ? Infinity : 0, key)
  }
  for (const summary of [lag, ...distributions]) {
    const rising = SUMMARY.slice(1).map((key) => summary[key])
    assert.deepEqual(rising, [...rising].sort((a, b) => a - b))
  }
}

test('a read before any sample is well formed, and empty', async () => {
  const reads = await run(({ loopscope }) => {
    return [loopscope.metrics(), loopscope.metrics({ windowMs: 1000 }), loopscope.reader().metrics()]
  }, { topLevel: true })
  for (const metrics of reads) {
    wellFormed(metrics)
    assert.equal(metrics.iterations, 0)
    assert.equal(metrics.busy.count, 0)
    noStall(metrics)
  }
})

test('results are plain data that belongs to the caller', async () => {
  const { metrics, plain, again } = await run(async ({ loopscope, inPhase, spin, settle }) => {
    await inPhase('timers', () => spin(150))
    await settle()
    const first = loopscope.metrics()
    const metrics = JSON.parse(JSON.stringify(first))
    const plain = require('node:util').isDeepStrictEqual(first, metrics)
    Reflect.set(first.stalls.recent, 'length', 0)
    return { metrics, plain, again: loopscope.metrics() }
  }, { options: QUIET })
  assert.ok(plain, 'the result changes on its way through JSON')
  wellFormed(metrics)
  assert.deepEqual(onlyStall(again), onlyStall(metrics))
})

test('a block straight after a read is in the next read', async () => {
  const { blockMs, before, after } = await run(async ({ loopscope, inPhase, spin, settle }) => {
    const reader = loopscope.reader()
    const [before, blockMs] = await inPhase('timers', () => [reader.metrics(), spin(200)])
    await settle()
    return { blockMs, before, after: reader.metrics() }
  }, { options: QUIET })
  noStall(before)
  covers(onlyStall(after).durationMs, blockMs, 'the stall')
  covers(after.phases.timers.totalMs, blockMs, 'timers.totalMs')
})

test("a reader's spans neither overlap nor leave gaps, whatever other readers do", async () => {
  const { spans, whole } = await run(async ({ loopscope, inPhase, spin, sleep, settle }) => {
    const [often, seldom, meddler] = [loopscope.reader(), loopscope.reader(), loopscope.reader()]
    const spans = []
    for (let i = 0; i < 12; i++) {
      await inPhase('check', () => spin(i === 5 ? 150 : 5))
      await sleep(20)
      meddler.metrics()
      loopscope.metrics()
      spans.push(often.metrics())
    }
    await settle()
    loopscope.stop()
    return { spans: [...spans, often.metrics()], whole: seldom.metrics() }
  }, { options: QUIET, topLevel: true })
  spans.slice(1).forEach((span, i) => assert.equal(span.from, spans[i].to))
  const sum = (pick) => spans.reduce((total, span) => total + pick(span), 0)
  assert.equal(sum((span) => span.iterations), whole.iterations)
  assert.equal(sum((span) => span.stalls.count), 1)
  assert.equal(sum((span) => span.stalls.recent.length), 1)
  onlyStall(whole)
  near(sum((span) => span.elapsedMs), whole.elapsedMs, 0.001, 'elapsedMs')
  near(sum((span) => span.phases.check.totalMs), whole.phases.check.totalMs, 0.001, 'check.totalMs')
})

describe('windows', { concurrency: true }, () => {
  test('every view sees a block, a later window does not, and no counter falls', async () => {
    const { blockMs, views, later, totals } = await run(async ({ loopscope, inPhase, spin, sleep, settle }) => {
      const reader = loopscope.reader()
      const blockMs = await inPhase('timers', () => spin(500))
      await settle()
      const views = [loopscope.metrics(), reader.metrics(), loopscope.metrics({ windowMs: 1000 })]
      views.push(loopscope.metrics({ windowMs: 900_000 }))
      const totals = [views[0]]
      for (let i = 0; i < 22; i++) totals.push(await sleep(100).then(() => loopscope.metrics()))
      return { blockMs, views, totals, later: [loopscope.metrics({ windowMs: 1000 }), reader.metrics()] }
    }, { options: QUIET })
    for (const view of [...views, totals.at(-1)]) {
      covers(onlyStall(view).durationMs, blockMs, 'the stall')
      covers(view.lag.maxMs, blockMs, 'lag.maxMs')
      addsUp(view)
    }
    for (const view of later) {
      noStall(view)
      between(view.lag.maxMs, 0, NOISE_MS, 'a later lag.maxMs')
      assert.deepEqual(view.blockers.filter((blocker) => blocker.totalMs > NOISE_MS), [])
      wellFormed(view)
    }
    between(later[0].elapsedMs, 500, 2100, "a 1 s window's elapsedMs")
    assert.equal(views[3].from, views[0].from, 'a window reaches no further back than monitoring')
    const counters = (m) => [m.elapsedMs, m.waitMs, m.iterations, m.busy.totalMs, m.tasks.count]
    totals.slice(1).forEach((metrics, i) => {
      counters(metrics).forEach((value, n) => between(value, counters(totals[i])[n], Infinity, `counter ${n}`))
    })
  })

  test('a block longer than the window is counted once', async () => {
    const { blockMs, views } = await run(async ({ loopscope, inPhase, settle }) => {
      const reader = loopscope.reader()
      const blockMs = await inPhase('timers', () => {
        const start = performance.now()
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500)
        return performance.now() - start
      })
      await settle()
      const windows = [1000, 60_000].map((windowMs) => loopscope.metrics({ windowMs }))
      return { blockMs, views: [loopscope.metrics(), reader.metrics(), ...windows] }
    }, { options: QUIET })
    for (const view of views) {
      wellFormed(view)
      covers(onlyStall(view).durationMs, blockMs, 'the stall')
      covers(view.busy.totalMs, blockMs, 'busy.totalMs')
      addsUp(view)
    }
  })
})

describe('measure()', () => {
  test('covers all of synchronous work, and nothing from the callback that called it', async () => {
    const { result: workMs, metrics } = await run(({ loopscope, spin }) => {
      spin(250)
      return loopscope.measure(() => spin(130))
    }, { options: QUIET })
    covers(metrics.busy.totalMs, workMs, 'busy.totalMs')
    covers(onlyStall(metrics).durationMs, workMs, 'the stall')
    wellFormed(metrics)
  })

  test('works before the loop has started', async () => {
    const { result: workMs, metrics } = await run(({ loopscope, spin }) => loopscope.measure(() => spin(130)), {
      options: QUIET,
      topLevel: true,
    })
    covers(onlyStall(metrics).durationMs, workMs, 'the stall')
  })

  test('may overlap another', async () => {
    const { outer, inner } = await run(async ({ loopscope, inPhase, spin }) => {
      const outer = await loopscope.measure(async () => {
        await inPhase('timers', () => spin(130))
        return loopscope.measure(() => inPhase('check', () => spin(130)))
      })
      return { outer: outer.metrics, inner: outer.result.metrics }
    }, { options: QUIET })
    assert.deepEqual(outer.stalls.recent.map((stall) => stall.phase).sort(), ['check', 'timers'])
    assert.equal(onlyStall(inner).phase, 'check')
  })

  test('adds the same microtasks however long it waits for the side thread', async () => {
    const [prompt, delayed] = await run(async ({ loopscope }, instance) => {
      const { native } = require(instance).internal
      const { refresh } = native
      let refusals = 0
      native.refresh = () => refusals-- <= 0 && refresh()
      const afterRefusals = async (count) => {
        const { microtasks } = (await loopscope.measure(() => { refusals = count })).metrics
        return { executed: microtasks.executed, drains: microtasks.drains.count }
      }
      return [await afterRefusals(0), await afterRefusals(5)]
    }, { input: require.resolve('../../lib/monitor/instance') })
    assert.deepEqual(delayed, prompt)
  })

  test('rejects with what the work threw', async () => {
    const same = await run(({ loopscope }) => {
      const error = new Error('planted')
      const works = [() => { throw error }, () => Promise.reject(error)]
      return Promise.all(works.map((work) => loopscope.measure(work).catch((thrown) => thrown === error)))
    })
    assert.deepEqual(same, [true, true])
  })
})
