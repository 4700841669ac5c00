'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT, startNode } = require('../support/child')
const { cli } = require('../support/cli')

/** From this starved share of busy time, a machine is not calm, and its noise can hide the change. */
const NOISY_FROM = 0.1

async function starvedShare(side) {
  const { starvedMs, busy } = JSON.parse((await cli(['report', path.join(ROOT, 'dist', 'demo', side), '--json'])).stdout)
  return starvedMs / busy.totalMs
}

test('the demo tells the story of the refactor', async (t) => {
  const app = startNode([path.join(ROOT, 'examples', 'sso', 'demo.js')], { cwd: ROOT, timeoutMs: 300_000 })
  await app.result()
  assert.match(app.stderr, /Round 2, before: ready/)

  const [, baseline, refactor, outcome] = app.stdout.split(/^\d\. .*\n=+$/m)
  for (const side of [baseline, refactor]) assert.match(side, /^Lag .*^Phases .*^ {2}poll .*^ {2}microtask drains /ms)
  const largestDrain = (side) => Number(side.match(/per drain .* max ([\d,]+)/)[1].replace(',', ''))
  assert.ok(largestDrain(baseline) < 1000 && largestDrain(refactor) > 2000, app.stdout)
  assert.match(refactor, /^Worst blockers:.*expandGroups \(.*await\.js/ms)
  assert.match(refactor, /^Routes .*^ {2}GET \/groups /ms)
  assert.match(outcome, /^Microtask storms +[\d,]+ +[1-9]/m)
  const starved = Math.max(await starvedShare('before'), await starvedShare('after'))
  t.diagnostic(`the machine withheld ${starved.toFixed(2)} of the loop's busy time`)
  assert.match(outcome, starved >= NOISY_FROM ? /^Verdict: (regressed|inconclusive)$/m : /^Verdict: regressed$/m)
  assert.match(fs.readFileSync(outcome.match(/^HTML report: (.*)$/m)[1], 'utf8'), /expandGroups/)
})
