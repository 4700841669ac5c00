'use strict'

// The open requests and the memory at a selection's end, from crates/analysis/src/recording/detail/ends.rs.

const { isNearlyFull } = require('../../../wording/memory')
const { sumOf } = require('./tallies')

/** @typedef {Pick<import('../../../native').ShownRoute, 'oldestOpenMs' | 'oldestUnanswered'> & { open: number, unanswered: number }} Open */
/** @typedef {NonNullable<import('loopscope').Metrics['memory']>} Memory */

/** @type {Open} */
const NONE_OPEN = { open: 0, oldestOpenMs: null, unanswered: 0, oldestUnanswered: null }
const NO_IDS = { requestId: null, traceId: null }
const KIB = 1024

/**
 * @param {import('./grid').Cell[]} cells each thread's last
 * @param {import('../../../native/detail').Detail['ends']} ends
 * @returns {Map<number, Open>} by the route's row
 */
function openIn (cells, { ids, memoryRow }) {
  const rows = new Map()
  for (const [row, { columns }] of cells.flatMap((cell) => [...sumOf([cell])])) {
    if (row === memoryRow) continue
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

/**
 * @param {number[]} columns
 * @returns {Memory}
 */
function memoryOf ([used = 0, limit = 0, live = 0, liveLimit = 0, external = 0, rss = 0, growth = 0, pressure = 0]) {
  return {
    heapUsedBytes: used * KIB,
    heapLimitBytes: limit * KIB,
    heapLiveBytes: live * KIB || null,
    heapLiveLimitBytes: liveLimit * KIB,
    heapGrowthBytesPerSecond: live ? growth : null,
    heapPressure: live ? pressure / 1e6 : null,
    externalBytes: external * KIB,
    rssBytes: rss * KIB || null,
  }
}

/**
 * That of the thread nearest its limit, as in crates/model/src/memory.rs.
 * @param {import('./grid').Cell[]} cells each thread's last
 * @param {import('../../../native/detail').Detail['ends']} ends
 */
function memoryIn (cells, { memoryRow }) {
  const all = cells.flatMap((cell) => sumOf([cell]).get(memoryRow) ?? []).map(({ columns }) => memoryOf(columns))
  /** @type {(memory: Memory) => number} */
  const nearness = (memory) => Number(isNearlyFull(memory.heapPressure)) + Math.min((memory.heapLiveBytes ?? memory.heapUsedBytes) / memory.heapLiveLimitBytes, 1)
  return all.sort((a, b) => nearness(b) - nearness(a))[0] ?? null
}

module.exports = { NONE_OPEN, openIn, memoryIn }
