'use strict'

// The requests that were open at a selection's end, from crates/analysis/src/recording/detail/open.rs.

const { sumOf } = require('./tallies')

/** @typedef {Pick<import('../../../native').ShownRoute, 'oldestOpenMs' | 'oldestUnanswered'> & { open: number, unanswered: number }} Open */

/** @type {Open} */
const NONE_OPEN = { open: 0, oldestOpenMs: null, unanswered: 0, oldestUnanswered: null }
const NO_IDS = { requestId: null, traceId: null }

/**
 * @param {import('./grid').Cell[]} cells each thread's last
 * @param {import('../../../native/detail').Detail['open']['ids']} ids
 * @returns {Map<number, Open>} by the route's row
 */
function openIn (cells, ids) {
  const rows = new Map()
  for (const [row, { columns }] of cells.flatMap((cell) => [...sumOf([cell])])) {
    const [open = 0, unanswered = 0, oldestUs = 0, unansweredUs = 0, idsNumber = 0] = columns
    const known = rows.get(row) ?? NONE_OPEN
    const isOldest = unansweredUs / 1000 > (known.oldestUnanswered?.durationMs ?? 0)
    rows.set(row, {
      open: known.open + open,
      oldestOpenMs: Math.max(known.oldestOpenMs ?? 0, oldestUs / 1000),
      unanswered: known.unanswered + unanswered,
      oldestUnanswered: isOldest ? { durationMs: unansweredUs / 1000, ...ids[idsNumber - 1] ?? NO_IDS } : known.oldestUnanswered,
    })
  }
  return rows
}

module.exports = { NONE_OPEN, openIn }
