'use strict'

const { instant } = require('./format')

/**
 * Such as "since 2026-03-01 14:05:00 until 2026-03-01 14:10:00 UTC".
 * @param {import('../native/analysis').Range} range
 */
function rangeText ({ since, until }) {
  const ends = [...since === null ? [] : [`since ${instant(since)}`], ...until === null ? [] : [`until ${instant(until)}`]]
  return `${ends.join(' ')} UTC`
}

module.exports = { rangeText }
