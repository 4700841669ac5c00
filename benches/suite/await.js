'use strict'

// Whether watching microtasks slows them.

const { setImmediate: nextIteration } = require('node:timers/promises')
const { everythingSwitch } = require('../support/monitoring')
const { runPairs, slowdownRow } = require('../support/paired')
const { whole } = require('../support/report')
const { awaitInTurn, inBatches } = require('../support/workloads')

// Short drains pay for their marks. Long ones are interrupted for their stacks.
const AWAITS_PER_DRAIN = [1000, 200_000]
const TARGET = /** @type {const} */ ({ unit: 'ns', limit: 1.02 })

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const everything = everythingSwitch()
  const rows = []
  for (const awaits of AWAITS_PER_DRAIN) {
    const workload = inBatches(awaits, () => nextIteration(awaits).then(awaitInTurn))
    const [pairs] = await runPairs([everything], workload, { pairs: quick ? 4 : 200, roundMs: 40 })
    const shape = `drains of ${whole(awaits)}`
    rows.push(
      slowdownRow(`Time per await, ${shape}`, pairs, 'wallNs', TARGET),
      slowdownRow(`CPU per await, ${shape}, all threads`, pairs, 'processNs', TARGET),
    )
  }
  return rows
}

module.exports = { run }
