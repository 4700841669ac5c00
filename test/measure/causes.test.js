'use strict'

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { launch, run } = require('../support/child')
const { NOISE_MS, QUIET, between, covers, onlyStall, noStall, inStack } = require('../support/expect')

test('a busy callback', async () => {
  const { result, metrics } = await run(({ loopscope, inPhase }) => {
    function hashEverything() {
      const before = process.cpuUsage()
      const end = Date.now() + 200
      while (Date.now() < end);
      const { user, system } = process.cpuUsage(before)
      return { cpuMs: (user + system) / 1000 }
    }
    return loopscope.measure(() => inPhase('timers', hashEverything))
  }, { options: QUIET })
  const stall = onlyStall(metrics)
  assert.equal(stall.cause, 'callback')
  assert.equal(stall.stack[0].function, 'hashEverything')
  assert.equal(stall.stackIsLate, false)
  between(stall.cpuMs, result.cpuMs / 2, Math.min(result.cpuMs + 20, stall.durationMs + 10), 'cpuMs')
  between(stall.microtasks, 0, 30, 'microtasks')
})

for (const phase of ['timers', 'poll']) {
  test(`an await storm, from ${phase}`, async () => {
    const { result, metrics } = await run(({ loopscope, inPhase }, phase) => {
      async function expandGroups() {
        await null
        const start = performance.now()
        const end = Date.now() + 300
        let awaits = 1
        for (; Date.now() < end; awaits++) await Promise.resolve()
        return { awaits, stormMs: performance.now() - start }
      }
      return loopscope.measure(() => inPhase(phase, expandGroups))
    }, { input: phase, options: QUIET })
    const stall = onlyStall(metrics)
    assert.deepEqual([stall.cause, stall.phase], ['microtasks', phase])
    inStack(stall.stack, 'expandGroups')
    between(stall.microtasks, result.awaits, result.awaits + 30, 'microtasks')
    covers(metrics.microtasks.drains.maxMs, result.stormMs, 'drains.maxMs')
    assert.equal(metrics.blockers[0]?.function, 'expandGroups')
  })

  test(`nextTick recursion, from ${phase}`, async () => {
    const { metrics } = await run(({ loopscope, inPhase }, phase) => {
      function retryAtOnce(end, done) {
        if (Date.now() < end) process.nextTick(retryAtOnce, end, done)
        else done()
      }
      return loopscope.measure(() => inPhase(phase, () => {
        return new Promise((resolve) => retryAtOnce(Date.now() + 300, resolve))
      }))
    }, { input: phase, options: QUIET })
    const stall = onlyStall(metrics)
    assert.deepEqual([stall.cause, stall.phase], ['nextTick', phase])
    inStack(stall.stack, 'retryAtOnce')
  })
}

test('garbage collection', async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => {
    globalThis.retained = Array.from({ length: 200_000 }, (_, id) => ({ id }))
    return loopscope.measure(() => inPhase('timers', () => {
      const end = Date.now() + 200
      while (Date.now() < end) globalThis.gc()
    }))
  }, { execArgv: ['--expose-gc'], options: QUIET })
  const stall = onlyStall(metrics)
  assert.equal(stall.cause, 'gc')
  between(stall.gcMs, stall.durationMs / 2, stall.durationMs, 'gcMs')
})

test('a backlog of short callbacks', async () => {
  const { metrics } = await run(({ loopscope, inPhase, spin }) => loopscope.measure(async () => {
    await Promise.all(Array.from({ length: 500 }, () => inPhase('check', () => spin(0.5))))
  }), { options: QUIET })
  const stall = onlyStall(metrics)
  assert.deepEqual([stall.cause, stall.phase], ['backlog', 'check'])
})

test('a catastrophic regular expression', async () => {
  const { metrics } = await run(({ loopscope, inPhase, unitsFor }) => {
    function validateName(steps) {
      return /^(a+)+$/.test(`${'a'.repeat(Math.ceil(Math.log2(steps)))}!`)
    }
    const steps = unitsFor(200, 2 ** 20, validateName)
    return loopscope.measure(() => inPhase('timers', () => validateName(steps)))
  }, { options: QUIET })
  const stall = onlyStall(metrics)
  assert.equal(stall.cause, 'callback')
  inStack(stall.stack, 'validateName')
  assert.equal(stall.stackIsLate, false)
})

describe('a thread that does not run', { concurrency: true }, () => {
  async function freeze(app, ms) {
    await app.until(() => app.reports.length > 0)
    await sleep(100)
    app.child.kill('SIGSTOP')
    await sleep(ms)
    app.child.kill('SIGCONT')
    return app.result()
  }

  for (const detail of ['full', 'phases']) {
    test(`SIGSTOP while idle is no stall and no hang, at detail ${detail}`, async () => {
      const app = launch(({ loopscope, report, sleep }) => loopscope.measure(() => {
        report('asleep')
        return sleep(1500)
      }), { options: { ...QUIET, detail, hangAfterMs: 500 } })
      const { metrics } = await freeze(app, 3000)
      between(metrics.elapsedMs, 3000, Infinity, 'elapsedMs')
      noStall(metrics)
      between(metrics.busy.totalMs, 0, 50 + NOISE_MS, 'busy.totalMs')
      assert.equal(app.stderr, '')
    })
  }

  test('SIGSTOP in a callback is suspended', async () => {
    const app = launch(({ loopscope, report, inPhase, spin }) => loopscope.measure(() => {
      return inPhase('timers', () => {
        report('busy')
        return spin(1000)
      })
    }), { options: QUIET })
    const { result: blockMs, metrics } = await freeze(app, 2000)
    const stall = onlyStall(metrics)
    assert.equal(stall.cause, 'suspended')
    covers(stall.durationMs, blockMs, 'the stall')
    between(stall.cpuMs, 0, blockMs / 2, 'cpuMs')
  })

  test('Atomics.wait for as long is the callback', async () => {
    const { metrics } = await run(({ loopscope, inPhase }) => loopscope.measure(() => {
      return inPhase('timers', function waitForLock() {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000)
      })
    }), { options: QUIET })
    const stall = onlyStall(metrics)
    assert.equal(stall.cause, 'callback')
    inStack(stall.stack, 'waitForLock')
    between(stall.cpuMs, 0, 200, 'cpuMs')
  })
})
