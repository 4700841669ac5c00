'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { simulate } = require('../../benches/verdicts/simulation')
const { isSettled, isTimeToLook } = require('../../lib/cli/ab/stopping-rule')
const { tempDir } = require('../support/child')

const MOST_ROUNDS = 30
const look = (verdict, changes = []) => ({ verdict, changes })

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
      looks.push(look(sum / Math.sqrt(round) > 1.96 ? 'regressed' : 'inconclusive'))
      if (stopsAt(looks)) break
    }
    return looks.at(-1).verdict
  })
  return outcomes.filter((verdict) => verdict === 'regressed').length / outcomes.length
}

test('looks begin at three rounds and grow rarer', () => {
  assert.deepEqual(Array.from({ length: 20 }, (_, index) => index).filter(isTimeToLook), [3, 4, 6, 9, 13, 19])
})

test('two looks running must agree, to pass a change as to fail it', () => {
  const settles = (verdicts) => isSettled(verdicts.map((verdict) => look(verdict)), 0.1)
  for (const verdicts of [['unchanged', 'unchanged'], ['regressed', 'regressed'], ['inconclusive', 'unchanged', 'improved']]) {
    assert.equal(settles(verdicts), true, verdicts.join())
  }
  for (const verdicts of [[], ['unchanged'], ['regressed', 'unchanged'], ['inconclusive', 'inconclusive'], ['regressed', 'inconclusive', 'regressed']]) {
    assert.equal(settles(verdicts), false, verdicts.join())
  }
})

test('a blurred status is waited for while the budget can sharpen it', () => {
  function settles(reach, spent) {
    const blurred = look('unchanged', [{ metric: 'route.statusShare.401', setAside: 'fewRequests', low: -reach, high: reach, margin: 0.01 }])
    return isSettled([blurred, blurred], spent)
  }
  assert.deepEqual([settles(0.018, 0.1), settles(0.018, 0.5), settles(0.025, 0.5), settles(0.1, 0.1)], [false, true, false, true])
})

// benches/stopping.js runs hundreds of these.
test('whole experiments on the real analyser pass identical code, and no harm of twice the margin', () => {
  const directory = tempDir()
  const ends = (after) => [0, 1, 2].map((seed) => simulate(directory, { seconds: 5, refused: 0 }, after, seed).experiment().verdict)
  assert.deepEqual(ends({}), Array(3).fill('unchanged'))
  for (const after of [{ refused: 0.02 }, { tail: 3.4 }, { costMs: 0.54 }]) assert.deepEqual(ends(after), Array(3).fill('regressed'))
})

test('looking again and again convicts few innocents, and still finds a real change', (t) => {
  const ours = { looksAt: isTimeToLook, stopsAt: isSettled }
  const eager = { looksAt: (round) => round >= 3, stopsAt: (looks) => looks.at(-1).verdict === 'regressed' }
  const [byOurs, byEager] = [ours, eager].map((rule) => shareRegressed({ shift: 0, ...rule }))
  t.diagnostic(`false verdicts: ${byOurs}, and ${byEager} when stopping at the first`)
  assert.ok(byOurs < 0.06 && byOurs < byEager / 2, `${byOurs} and ${byEager}`)
  assert.ok(shareRegressed({ shift: 1, ...ours }) > 0.99)
})
