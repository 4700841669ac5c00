'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { NOISE_MS, between, near, noStall, inStack } = require('../support/expect')

test('functions are ranked by their total time, with count, worst case and phase', async () => {
  const { result, metrics } = await run(({ loopscope, inPhase }) => {
    function often(ms) {
      const start = Date.now()
      while (Date.now() < start + ms);
      return Date.now() - start
    }
    function once(ms) {
      const start = Date.now()
      while (Date.now() < start + ms);
      return Date.now() - start
    }
    return loopscope.measure(async () => {
      const durations = { once: [await inPhase('poll', () => once(180))], often: [] }
      for (const ms of [70, 70, 120, 70, 70]) durations.often.push(await inPhase('check', () => often(ms)))
      return durations
    })
  })
  const top = metrics.blockers.slice(0, 2)
  assert.deepEqual(top.map((b) => [b.function, b.count, b.phase]), [['often', 5, 'check'], ['once', 1, 'poll']])
  for (const blocker of top) {
    const durations = result[blocker.function]
    const [totalMs, maxMs] = [durations.reduce((a, b) => a + b), Math.max(...durations)]
    between(blocker.totalMs, 0.75 * totalMs - metrics.starvedMs, 1.25 * totalMs, 'totalMs')
    between(blocker.maxMs, 0.75 * maxMs - metrics.starvedMs, 1.25 * maxMs, 'maxMs')
    assert.match(blocker.file, /app\.js$/)
    inStack(blocker.stack, blocker.function)
  }
})

test('8 ms of synchronous crypto in every login is found, though it is no stall', async () => {
  const { result: plantedMs, metrics } = await run(({ loopscope, inPhase, sleep, unitsFor }) => {
    const { pbkdf2Sync } = require('node:crypto')
    function signToken(rounds) {
      const start = performance.now()
      pbkdf2Sync('a', 'b', rounds, 32, 'sha256')
      return performance.now() - start
    }
    const rounds = unitsFor(8, 10_000, signToken)
    return loopscope.measure(async () => {
      let total = 0
      for (let login = 0; login < 80; login++) {
        total += await inPhase('poll', () => signToken(rounds))
        await sleep(4)
      }
      return total
    })
  }, { options: { stallThresholdMs: 200 } })
  noStall(metrics)
  const [blocker] = metrics.blockers
  assert.equal(blocker?.function, 'signToken')
  // Both may be estimated from samples.
  near(blocker.count, 80, 0.5, 'count')
  near(blocker.totalMs, plantedMs, 0.5, 'totalMs')
  assert.equal(blocker.caller.function, 'signToken')
})

test('one operation is one entry, however its leaves vary', async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => {
    function parse(end) {
      while (Date.now() < end);
    }
    function layOut(end) {
      while (Date.now() < end);
    }
    function compress(end) {
      while (Date.now() < end);
    }
    function renderReport() {
      for (const step of [parse, layOut, compress]) step(Date.now() + 50)
    }
    return loopscope.measure(async () => {
      for (let i = 0; i < 4; i++) await inPhase('timers', function onRequest() { renderReport() })
    })
  })
  const entries = metrics.blockers.filter((blocker) => blocker.totalMs > NOISE_MS)
  assert.deepEqual(entries.map((blocker) => [blocker.function, blocker.count]), [['renderReport', 4]])
})

test('the ranking keeps the worst twenty', async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => loopscope.measure(async () => {
    for (let i = 0; i < 30; i++) {
      const body = `const end = Date.now() + ${i === 29 ? 200 : 25}; while (Date.now() < end);`
      const source = `(function handler${i}() { ${body} })`
      await inPhase('check', require('node:vm').runInThisContext(source, `handler${i}.js`))
    }
  }), { options: { stallThresholdMs: 20 } })
  const totals = metrics.blockers.map((blocker) => blocker.totalMs)
  assert.equal(totals.length, 20)
  assert.deepEqual(totals, [...totals].sort((a, b) => b - a))
  assert.equal(metrics.blockers[0].function, 'handler29')
})

test('short tasks are not blockers, however many there are', async () => {
  const { result: plantedMs, metrics } = await run(({ loopscope, inPhase, spin }) => {
    return loopscope.measure(async () => {
      // A task that loses the CPU really is long, and may be sampled.
      let heldUpMs = 0
      for (let i = 0; i < 2000; i++) {
        const ms = await inPhase('check', () => spin(0.15))
        if (ms > 1) heldUpMs += ms
      }
      return heldUpMs
    })
  })
  const blamedMs = metrics.blockers.reduce((sum, blocker) => sum + blocker.totalMs, 0)
  between(blamedMs, 0, 2 * plantedMs + NOISE_MS, 'the time charged to blockers')
})
