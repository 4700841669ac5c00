'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { isSettled, isTimeToLook } = require('../../lib/cli/ab/stopping-rule')

const MOST_ROUNDS = 30

function seededNormal(seed) {
  const uniform = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform())
}

/** The share of experiments that stop at "regressed", by a test that errs in 2.5% of single looks. */
function shareRegressed({ shift, looksAt, stopsAt }) {
  const normal = seededNormal(1)
  const outcomes = Array.from({ length: 10_000 }, () => {
    const looks = []
    for (let round = 1, sum = 0; round <= MOST_ROUNDS; round++) {
      sum += shift + normal()
      if (!looksAt(round)) continue
      looks.push(sum / Math.sqrt(round) > 1.96 ? 'regressed' : 'inconclusive')
      if (stopsAt(looks)) break
    }
    return looks.at(-1)
  })
  return outcomes.filter((verdict) => verdict === 'regressed').length / outcomes.length
}

test('looks begin at three rounds and grow rarer', () => {
  assert.deepEqual(Array.from({ length: 20 }, (_, index) => index).filter(isTimeToLook), [3, 4, 6, 9, 13, 19])
})

test('a difference must show in two looks running', () => {
  for (const looks of [['unchanged'], ['regressed', 'regressed'], ['inconclusive', 'improved', 'improved']]) {
    assert.equal(isSettled(looks), true, looks.join())
  }
  for (const looks of [[], ['regressed'], ['inconclusive', 'inconclusive'], ['regressed', 'inconclusive', 'regressed']]) {
    assert.equal(isSettled(looks), false, looks.join())
  }
})

test('looking again and again convicts few innocents, and still finds a real change', (t) => {
  const ours = { looksAt: isTimeToLook, stopsAt: isSettled }
  const eager = { looksAt: (round) => round >= 3, stopsAt: (looks) => looks.at(-1) === 'regressed' }
  const [byOurs, byEager] = [ours, eager].map((rule) => shareRegressed({ shift: 0, ...rule }))
  t.diagnostic(`false verdicts: ${byOurs}, and ${byEager} when stopping at the first`)
  assert.ok(byOurs < 0.06 && byOurs < byEager / 2, `${byOurs} and ${byEager}`)
  assert.ok(shareRegressed({ shift: 1, ...ours }) > 0.99)
})
