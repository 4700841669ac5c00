'use strict'

const { duration } = require('../../wording/format')
const { HANG_AFTER_MS } = require('./threads')

/** @typedef {Record<import('./run').SideName, number | null>} Hangs the first round in which each side hung */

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
  const sentences = Object.entries(hangs).filter(([, round]) => round !== null).map(([name, round]) =>
    `The ${name} side's event loop hung for ${duration(HANG_AFTER_MS)} in round ${round}, and it was killed.`)
  if (isNewHang(hangs) && comparison.verdict !== 'regressed') return { ...comparison, verdict: 'regressed', summary: sentences }
  return { ...comparison, warnings: [...comparison.warnings, ...sentences] }
}

module.exports = { isNewHang, withHangs }
