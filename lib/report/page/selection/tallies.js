'use strict'

// Adds up the cells that crates/analysis/src/recording/detail/tallies.rs wrote, and reads figures off the sum.

const COLUMNS = 1000
const [COUNT, TOTAL, MAX, ERRORS, LOOP_TIME, ABANDONED, FIRST_STATUS, FIRST_BUCKET] = [0, 1, 2, 3, 4, 5, 6, 64]
const BUCKETS_PER_OCTAVE = 16
const PERCENTILES = [0.5, 0.9, 0.99, 0.999]

/** One row of a sum. */
class Tally {
  /** @type {number[]} */
  columns = []

  get count () { return this.columns[COUNT] ?? 0 }
  get totalMs () { return (this.columns[TOTAL] ?? 0) / 1000 }
  get maxMs () { return (this.columns[MAX] ?? 0) / 1000 }
  get errors () { return this.columns[ERRORS] ?? 0 }
  get abandoned () { return this.columns[ABANDONED] ?? 0 }
  /** Sparse, in the order of the detail's `statuses`. */
  get statuses () { return this.columns.slice(FIRST_STATUS, FIRST_BUCKET) }
  get loopMs () { return (this.columns[LOOP_TIME] ?? 0) / 1000 }
  /** For a row that holds no times. */
  get sizes () { return { total: this.columns[TOTAL] ?? 0, max: this.columns[MAX] ?? 0 } }

  /**
   * The histogram, in ascending order. Each value is within about 3% of those that it stands for.
   * @returns {[ms: number, count: number][]}
   */
  buckets () {
    /** @type {[number, number][]} */
    const found = this.columns.slice(FIRST_BUCKET).flatMap((count, bucket) => [[middleMs(bucket), count]])
    // The longest value is known exactly, and it decides the high percentiles of lag.
    const last = found.at(-1)
    if (last && (last[1] === 1 || last[0] > this.maxMs)) last[0] = Math.min(this.maxMs, last[0] * 1.04)
    return found
  }

  /** @param {number[]} quantiles */
  quantiles (quantiles = PERCENTILES) {
    const buckets = this.buckets()
    const count = buckets.reduce((sum, [, more]) => sum + more, 0)
    return quantiles.map((quantile) => {
      let left = Math.max(1, Math.ceil(quantile * count))
      return buckets.find(([, more]) => (left -= more) <= 0)?.[0] ?? 0
    })
  }

  /**
   * For the row of busy stretches: lag at each quantile, as crates/model/src/lag.rs works it out.
   * @param {number} elapsedMs
   * @param {number[]} quantiles
   */
  lag (elapsedMs, quantiles = PERCENTILES) {
    const longestFirst = this.buckets().reverse()
    return quantiles.map((quantile) => {
      const timeAbove = (1 - quantile) * elapsedMs
      let [number, total] = [0, 0]
      for (const [length, count] of longestFirst) {
        if (number > 0 && total - number * length >= timeAbove) break
        number += count
        total += count * length
      }
      return total > timeAbove ? (total - timeAbove) / number : 0
    })
  }
}

/** @param {number} bucket */
function middleMs (bucket) {
  const [octave, within] = [Math.floor(bucket / BUCKETS_PER_OCTAVE), bucket % BUCKETS_PER_OCTAVE + 0.5]
  return (octave === 0 ? within * 8 : (BUCKETS_PER_OCTAVE + within) * 2 ** (octave + 2)) / 1e6
}

/**
 * @param {{ tallies: import('../../../native/detail').Cell[4] }[]} cells
 * @returns {Map<number, Tally>} by row
 */
function sumOf (cells) {
  const rows = new Map()
  for (const { tallies: [gaps, values] } of cells) {
    let [key, rowStart, columns] = [0, -COLUMNS, [0]]
    for (let at = 0; at < gaps.length; at++) {
      key += gaps[at]
      if (key >= rowStart + COLUMNS) {
        const row = Math.floor(key / COLUMNS)
        if (!rows.has(row)) rows.set(row, new Tally())
        rowStart = row * COLUMNS
        columns = rows.get(row).columns
      }
      const [column, known] = [key - rowStart, columns[key - rowStart] ?? 0]
      columns[column] = column === MAX ? Math.max(known, values[at]) : known + values[at]
    }
  }
  return rows
}

module.exports = { Tally, sumOf }
