'use strict'

// What counts as a hang, and what it does to the verdict.

const { duration } = require('../../wording/format')
const { HANG_AFTER_MS } = require('./threads')

/**
 * @typedef {{ loadMs: number, unansweredMs: number }} Baseline the most that a run of the old code took
 * @typedef {Record<import('./run').SideName, string | null>} Hangs a sentence on each side's first
 */

/** Less than this may be a request that was merely under way when the load failed. */
const LEAST_UNANSWERED_MS = 1000

const loopHang = `event loop hung for ${duration(HANG_AFTER_MS)}`

/**
 * For a load that did not succeed. A long poll is unanswered too, but also by the old code.
 * @type {(run: Baseline, baseline: Baseline | null) => string | null}
 */
function requestHang ({ unansweredMs }, baseline) {
  if (!baseline || unansweredMs < Math.max(LEAST_UNANSWERED_MS, 2 * baseline.unansweredMs)) return null
  return `answer to a request had not begun after ${duration(unansweredMs)}, and the load could not finish`
}

/**
 * Whether a load that is still running only waits for an answer that will never come.
 * @type {(run: Baseline, baseline: Baseline | null) => boolean}
 */
function isStuck (run, baseline) {
  if (!baseline || run.loadMs < 2 * baseline.loadMs) return false
  return run.unansweredMs >= HANG_AFTER_MS && requestHang(run, baseline) !== null
}

/**
 * No number of further rounds would excuse it.
 * @param {Hangs} hangs
 */
const isNewHang = ({ before, after }) => after !== null && before === null

/**
 * Adds the hangs that ab saw for itself. A new one is a regression however little was recorded before it.
 * @param {import('../../native/analysis').Comparison} comparison
 * @param {Hangs} hangs
 * @returns {import('../../native/analysis').Comparison}
 */
function withHangs (comparison, hangs) {
  const sentences = Object.values(hangs).filter((sentence) => sentence !== null)
  if (isNewHang(hangs) && comparison.verdict !== 'regressed') return { ...comparison, verdict: 'regressed', summary: sentences }
  return { ...comparison, warnings: [...comparison.warnings, ...sentences] }
}

module.exports = { loopHang, requestHang, isStuck, isNewHang, withHangs }
