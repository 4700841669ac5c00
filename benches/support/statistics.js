'use strict'

/** @typedef {{ value: number, margin: number }} Estimate `margin` is half the width of a 95% interval */

/** @param {number[]} values */
function median(values) {
  const sorted = Float64Array.from(values).sort()
  const middle = (sorted.length - 1) / 2
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2
}

/**
 * The median, with an interval from order statistics: timings have outliers and no known distribution.
 * @param {number[]} values
 * @returns {Estimate}
 */
function estimate(values) {
  const sorted = Float64Array.from(values).sort()
  const low = Math.max(0, Math.floor((sorted.length - 1.96 * Math.sqrt(sorted.length)) / 2))
  return { value: median(values), margin: (sorted[sorted.length - 1 - low] - sorted[low]) / 2 }
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0)
}

module.exports = { median, estimate, sum }
