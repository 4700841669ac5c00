'use strict'

// A range as the page's two fields hold it.

const { instant } = require('../../../wording/format')

/** @typedef {import('../view').Range} Range */

const [MINUTE_MS, DAY_MS] = [60_000, 86_400_000]
const TIME = /^(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|UTC)?$/i

/**
 * It reads back as the same instant, so a range does not creep.
 * @param {number} epochMs a whole number
 */
function fieldText (epochMs) {
  return instant(epochMs) + new Date(epochMs).toJSON().slice(-5, -1).replace('.000', '')
}

/**
 * With no date, `ms` is counted from midnight. It is NaN if the text is no time.
 * @param {string} text
 */
function parsed (text) {
  const [, date, hours, minutes, seconds = ''] = TIME.exec(text.trim()) ?? []
  return { hasDate: Boolean(date), ms: hours ? Date.parse(`${date ?? '1970-01-01'}T${hours.padStart(2, '0')}:${minutes}${seconds}Z`) : NaN }
}

/**
 * The first instant with that time of day in `range`, or else the nearest. One that lacks its seconds can lie just before.
 * @param {number} ms from midnight
 * @param {Range} range
 */
function nearest (ms, { from, to }) {
  const next = ms + Math.ceil((from - MINUTE_MS - ms) / DAY_MS) * DAY_MS
  return next - to <= from - (next - DAY_MS) ? next : next - DAY_MS
}

/**
 * Null unless they are two times, the earlier one first. An empty field is that end of the recording.
 * @param {string} fromText
 * @param {string} toText
 * @param {{ shown: Range, whole: Range }} context gives a time its date, if it has none
 * @returns {Range | null}
 */
function typedRange (fromText, toText, { shown, whole }) {
  const [first, last] = [parsed(fromText.trim() || fieldText(whole.from)), parsed(toText.trim() || fieldText(whole.to))]
  const from = first.hasDate ? first.ms : nearest(first.ms, shown)
  const midnight = Math.floor(from / DAY_MS) * DAY_MS
  const isNextDay = midnight + last.ms < from && whole.to > midnight + DAY_MS
  const to = last.hasDate ? last.ms : midnight + last.ms + (isNextDay ? DAY_MS : 0)
  return from < to ? { from, to } : null
}

module.exports = { fieldText, typedRange }
