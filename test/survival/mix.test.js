'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { launch } = require('../support/child')
const { NOISE_MS, PHASES, between, near, addsUp } = require('../support/expect')

// To search further: MIX_SEEDS="$(seq 100)" node test/survival/mix.test.js
const SEEDS = process.env.MIX_SEEDS?.split(/\s+/) ?? ['1', '2', '3']

async function runMix(seed, env) {
  const input = { seed, steps: 200, fixture: require.resolve('../fixtures/survival/random-mix') }
  const app = launch(async ({ loopscope }, input) => {
    const { randomMix } = require(input.fixture)
    await loopscope.measure(() => {})
    const before = loopscope.metrics()
    return { before, ...await randomMix(loopscope, input) }
  }, { input, env, options: { stallThresholdMs: 2 } })
  const outcome = await app.result()
  assert.equal(app.stderr, '')
  return outcome
}

for (const seed of SEEDS) {
  test(`random mix ${seed}: Node's order never changes, and the sums hold`, async () => {
    const unmonitored = await runMix(seed, { LOOPSCOPE: 'off' })
    assert.deepEqual(unmonitored.violations, [], 'the guarantees are ones that Node does give')
    const { violations, traces, terminated, restarts, plantedMs, before, spans, metrics } = await runMix(seed)
    assert.deepEqual(violations, [])
    assert.deepEqual(traces, unmonitored.traces)
    assert.deepEqual(new Set(terminated), new Set(['running 1']))
    between(restarts, 5, Infinity, 'the stops in the mix')

    addsUp(metrics)
    near(metrics.busy.totalMs + metrics.waitMs, metrics.elapsedMs, 0.01, 'busy plus the wait')
    for (const [phase, ms] of Object.entries(plantedMs)) {
      between(metrics.phases[phase].totalMs, ms * 0.99, metrics.busy.totalMs, `${phase}.totalMs`)
    }
    const totals = {
      iterations: (span) => span.iterations,
      stalls: (span) => span.stalls.count,
      elapsedMs: (span) => span.elapsedMs,
      waitMs: (span) => span.waitMs,
      ...Object.fromEntries(PHASES.map((phase) => [phase, (span) => span.phases[phase].totalMs])),
    }
    for (const [name, pick] of Object.entries(totals)) {
      const sum = spans.reduce((sum, span) => sum + pick(span), pick(before))
      between(pick(metrics) - sum, -0.001, ['iterations', 'stalls'].includes(name) ? 5 : NOISE_MS, `${name} in no span`)
    }
    for (const span of spans) addsUp(span)
  })
}
