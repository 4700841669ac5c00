'use strict'

// CPU added to an iteration that does nothing else: the worst case for any monitor.

const { datadog } = require('../support/datadog')
const { startMonitoring } = require('../support/monitoring')
const { added, runPairs } = require('../support/paired')
const { against, withMargin } = require('../support/report')
const { immediates } = require('../support/workloads')

/** @typedef {import('../support/report').Row} Row */

// Two of the side thread's polls and one snapshot. Longer rounds let the machine's speed drift within a pair.
const ROUND_MS = 40
const DETAILS = /** @type {const} */ ([['phases', 1], ['auto', 2], ['full', 3]])

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const { stop } = startMonitoring()
  stop()
  const switches = [
    { on: () => datadog.start('loop'), off: () => datadog.stop() },
    ...DETAILS.map(([detail]) => ({ on: () => startMonitoring({ detail }), off: stop })),
  ]
  const [peerPairs, ...ourPairs] = await runPairs(switches, immediates, { pairs: quick ? 4 : 200, roundMs: ROUND_MS })

  /** @type {(measure: string, index: number, clock: 'processNs' | 'loopNs', limit?: number) => Row} */
  function row(measure, index, clock, limit) {
    const [ours, peer] = [added(ourPairs[index], clock), added(peerPairs, clock)]
    return {
      measure,
      ours: `${withMargin(ours, 0)} ns`,
      peer: `${withMargin(peer, 0)} ns (Datadog)`,
      ...against(ours.value, peer.value, limit),
    }
  }
  return DETAILS.flatMap(([detail, limit], index) => [
    row(`Added CPU per iteration, '${detail}', all threads`, index, 'processNs', limit),
    row(`Added CPU per iteration, '${detail}', loop thread`, index, 'loopNs'),
  ])
}

module.exports = { run }
