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

/**
 * For a few values that are themselves sums of many. The factor is Student's, within 3% from six values on.
 * @param {number[]} values
 * @returns {Estimate}
 */
function estimateMean(values) {
  const [value, freedom] = [sum(values) / values.length, values.length - 1]
  const variance = sum(values.map((each) => (each - value) ** 2)) / freedom
  return { value, margin: (1.96 + 2.8 / freedom) * Math.sqrt(variance / values.length) }
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0)
}

module.exports = { median, estimate, estimateMean, sum }
