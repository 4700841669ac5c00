'use strict'

// Separate processes differ by more than a monitor costs. Neighbouring rounds in one process do not.

const { readClocks } = require('./proc')
const { against, withMargin } = require('./report')
const { estimate, median } = require('./statistics')

/**
 * @typedef {import('./proc').Clocks} Clocks
 * @typedef {{ on(): unknown, off(): unknown }} Switch
 * @typedef {(ms: number) => Promise<number>} Workload runs for about that long; gives the units of work done
 * @typedef {{ off: Clocks, on: Clocks }} Pair per unit of work
 */

// loopscope's cycle counter takes 50 ms to settle after start().
const SETTLE_ON_MS = 60
const SETTLE_OFF_MS = 5
const WARM_UP_MS = 500

/**
 * @param {Workload} workload
 * @param {number} settleMs
 * @param {number} roundMs
 * @returns {Promise<Clocks>}
 */
async function timeRound(workload, settleMs, roundMs) {
  await workload(settleMs)
  const before = readClocks()
  const units = await workload(roundMs)
  const after = readClocks()
  return {
    wallNs: (after.wallNs - before.wallNs) / units,
    processNs: (after.processNs - before.processNs) / units,
    loopNs: (after.loopNs - before.loopNs) / units,
  }
}

/**
 * The switches take turns, and so does the order within a pair, so that drift favours none.
 * @param {Switch[]} switches
 * @param {Workload} workload
 * @param {{ pairs: number, roundMs: number }} size
 * @returns {Promise<Pair[][]>} for each switch
 */
async function runPairs(switches, workload, { pairs, roundMs }) {
  const timeOff = () => timeRound(workload, SETTLE_OFF_MS, roundMs)
  /** @param {Switch} subject */
  function timeOn(subject) {
    subject.on()
    return timeRound(workload, SETTLE_ON_MS, roundMs).finally(subject.off)
  }

  for (const subject of switches) await timeOn(subject)
  await workload(WARM_UP_MS)

  const results = switches.map(() => /** @type {Pair[]} */ ([]))
  for (let pair = 0; pair < pairs; pair++) {
    for (const [index, subject] of switches.entries()) {
      if (pair % 2 === 0) results[index].push({ off: await timeOff(), on: await timeOn(subject) })
      else results[index].push({ on: await timeOn(subject), off: await timeOff() })
    }
  }
  return results
}

/** @type {(pairs: Pair[], clock: keyof Clocks) => import('./statistics').Estimate} */
const added = (pairs, clock) => estimate(pairs.map(({ off, on }) => on[clock] - off[clock]))

/**
 * @param {string} measure
 * @param {Pair[]} pairs
 * @param {keyof Clocks} clock
 * @param {{ unit: 'ns' | 'µs', limit?: number }} options `limit` is for the ratio of on to off
 * @returns {import('./report').Row}
 */
function slowdownRow(measure, pairs, clock, { unit, limit }) {
  /** @param {keyof Pair} side */
  const typical = (side) => (median(pairs.map((pair) => pair[side][clock])) / (unit === 'ns' ? 1 : 1000)).toFixed(1)
  const ratio = estimate(pairs.map(({ off, on }) => on[clock] / off[clock]))
  return {
    measure,
    ours: `${typical('on')} ${unit}`,
    peer: `${typical('off')} ${unit} (stopped)`,
    ...against(ratio.value, 1, limit),
    ratio: withMargin(ratio, 3),
  }
}

module.exports = { runPairs, added, slowdownRow }
