'use strict'

// Wording that only the page needs.

const { counted, duration, instant, number } = require('../../wording/format')
const { threadName } = require('../../wording/threads')

/** So soon after a recording begins, a stall is often the program warming up. "Start-up" is taken: it is the time before the loop. */
const EARLY_MS = 2000
const EARLY = `first ${duration(EARLY_MS)}`

/** @type {(epochMs: number) => string} */
const timeOfDay = (epochMs) => instant(epochMs).replace(/.* /, '')

/**
 * The date is said once, unless it changes.
 * @param {import('./view').Range} range
 */
function period ({ from, to }) {
  const [first, last] = [instant(from), instant(to)]
  if (first === last) return first
  return `${first} to ${first.slice(0, 10) === last.slice(0, 10) ? timeOfDay(to) : last}`
}

/**
 * For a column, whose figures are hard to compare if their unit changes.
 * @type {(ms: number) => string}
 */
const milliseconds = (ms) => ms <= -1e-6 ? 'unknown' : `${number(ms)} ms`

/**
 * For a percentile that a selection may not have.
 * @type {(ms: number) => string}
 */
const durationIfKept = (ms) => Number.isNaN(ms) ? '-' : duration(ms)

/**
 * Follows a total, which for several threads can exceed the time on the clock.
 * @type {(view: { runs: number }) => string}
 */
const summed = ({ runs }) => runs === 1 ? '' : `, summed over ${runs > 1 ? counted(runs, 'thread') : 'threads'}`

/** @param {import('./view').View} view */
function stallThreshold ({ stallThresholdsMs }) {
  if (!stallThresholdsMs) return 'the stall threshold (not in this recording; 50 ms by default)'
  const [least, most] = stallThresholdsMs.map(milliseconds)
  return least === most ? least : `their process's threshold (${least} to ${most})`
}

module.exports = { EARLY_MS, EARLY, timeOfDay, period, milliseconds, durationIfKept, summed, threadName, stallThreshold }
