'use strict'

// A TIME of the command line. One without an offset is UTC, so that a time can be copied from a report.

const { parseDuration } = require('./duration')

/**
 * As crates/analysis/src/recording/range.rs reads them. `timeOfDay` is milliseconds after midnight UTC.
 * @typedef {{ at: number } | { timeOfDay: number }} Bound
 * @typedef {{ since?: Bound, until?: Bound }} Bounds
 */

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/i
const CLOCK = /^(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?$/i

/**
 * @param {string} date
 * @param {string} clock
 * @returns {number} NaN if there is no such time
 */
function instantOf (date, clock) {
  const [, time, hours = '+00', minutes = '00'] = CLOCK.exec(clock) ?? []
  // Date would take February 30 for a day in March.
  if (!time || !new Date(date).toJSON()?.startsWith(date)) return NaN
  return Date.parse(`${date}T${time.replace(/^\d:/, '0$&')}${hours}:${minutes}`)
}

/**
 * @param {string} text such as "2026-03-01T14:05:00+01:00", "2026-03-01", "14:05" or "15m"
 * @param {number} now
 * @returns {Bound | null} null if it is no time
 */
function parseTime (text, now) {
  const ago = parseDuration(text)
  if (ago !== null) return { at: now - ago }
  const [, date, clock = '00:00'] = DATE.exec(text) ?? []
  const at = date ? instantOf(date, clock) : instantOf('1970-01-01', text)
  if (Number.isNaN(at)) return null
  return date ? { at } : { timeOfDay: at }
}

module.exports = { parseTime }
