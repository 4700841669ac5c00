'use strict'

/** @type {Record<string, number>} */
const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

/**
 * Only zero goes without a unit, since "15" could mean seconds or milliseconds.
 * @param {string} text such as "500ms", "1.5s", "2m", "1h" or "0"
 * @returns {number | null} milliseconds, or null if it is no duration
 */
function parseDuration (text) {
  if (text === '0') return 0
  const [, amount, unit] = /^(\d+(?:\.\d+)?)(ms|s|m|h)$/.exec(text) ?? []
  const ms = Number(amount) * UNIT_MS[unit]
  return Number.isFinite(ms) ? ms : null
}

module.exports = { parseDuration }
