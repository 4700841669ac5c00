'use strict'

// Figures as text.

const NOT_MEASURED = 'not measured'

const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 })
const threeDigits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 })

/** @param {number} value */
function number (value) {
  // Below a nanosecond, only rounding is left.
  if (Math.abs(value) < 1e-6) return '0'
  return (Math.abs(value) >= 100 ? whole : threeDigits).format(value).replace('-', '−')
}

/** @param {number} value */
function signed (value) {
  return value >= 1e-6 ? `+${number(value)}` : number(value)
}

/** @param {number} ms */
function duration (ms) {
  if (ms < 2000) return `${number(ms)} ms`
  if (ms < 120_000) return `${number(ms / 1000)} s`
  if (ms < 7_200_000) return `${number(ms / 60_000)} min`
  return `${number(ms / 3_600_000)} h`
}

/** @param {number} share from 0 to 1 */
function percent (share) {
  return share > 0 && share < 0.0001 ? '<0.01%' : `${number(Math.round(share * 10_000) / 100)}%`
}

/** @param {number} epochMs */
function instant (epochMs) {
  return new Date(epochMs).toJSON()?.replace('T', ' ').slice(0, -5) ?? 'unknown'
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted (count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** @param {string} text */
function capitalized (text) {
  return text.charAt(0).toUpperCase() + text.slice(1)
}

module.exports = { NOT_MEASURED, number, signed, duration, percent, instant, counted, capitalized }
