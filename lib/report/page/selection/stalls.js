'use strict'

// The stalls that a page has: only the longest of each step.

const { framesOf } = require('../stacks')
const { EARLY_MS } = require('../words')

/**
 * @typedef {import('../../../native/detail').Detail} Detail
 * @typedef {import('../view').ShownStall & { thread: number, at: number }} PlacedStall
 */

/** As many as a report has. */
const MOST_LISTED = 10

/**
 * @param {Detail} detail
 * @param {string[]} names of its threads
 * @returns {PlacedStall[]}
 */
function placedStalls ({ stalls, stacks, threads }, names) {
  return stalls.map((stall) => ({
    ...stall,
    stack: stall.stack === null ? null : framesOf(stacks, stall.stack),
    who: threads.length > 1 ? names[stall.thread] : undefined,
    isEarly: stall.startedAt < (threads[stall.thread]?.startedAt ?? -Infinity) + EARLY_MS,
  }))
}

/**
 * The list ends where a stall that was not kept might belong in it.
 * @param {PlacedStall[]} stalls longest first
 * @param {number} perStep how many each step kept
 * @param {number} stepMs
 * @param {(step: number) => number} countIn how many a step had
 */
function surelyLongest (stalls, perStep, stepMs, countIn) {
  const seen = new Map()
  const lastSure = stalls.findIndex(({ at }) => {
    const step = Math.floor(at / stepMs)
    seen.set(step, (seen.get(step) ?? 0) + 1)
    return seen.get(step) === perStep && countIn(step) > perStep
  })
  return stalls.slice(0, Math.min(MOST_LISTED, lastSure + 1 || MOST_LISTED))
}

module.exports = { placedStalls, surelyLongest }
