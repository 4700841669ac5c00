'use strict'

// Says when the evidence suffices. Every look at it is another chance for noise to convict a change or to acquit it,
// so looks grow rarer, and two running must agree.

const { isShift, worstHarm } = require('../../wording/changes')

/** @typedef {Pick<import('../../native/analysis').Comparison, 'verdict' | 'changes'>} Look */

/** With fewer runs a side, the noise between runs cannot be judged. */
const MIN_ROUNDS = 3
const GROWTH = 1.5

/**
 * After 3, 4, 6, 9, 13, 19... rounds.
 * @param {number} rounds
 */
function isTimeToLook (rounds) {
  let look = MIN_ROUNDS
  while (look < rounds) look = Math.floor(look * GROWTH)
  return look === rounds
}

/** @type {(look: Look | undefined) => boolean} */
const passes = (look) => look?.verdict === 'unchanged' || look?.verdict === 'improved'

/**
 * A status that varies by chance is set aside until it has enough requests. They are worth waiting for if the budget has
 * enough to rule out a shift by its margin, or at least by twice that.
 * @type {(look: Look, spent: number) => boolean}
 */
const canSharpen = ({ changes }, spent) => changes.some((change) => {
  if (!isShift(change) || change.setAside !== 'fewRequests') return false
  const leastReach = (change.high - change.low) / 2 * Math.sqrt(spent)
  return [change.margin, 2 * change.margin].some((shift) => leastReach < shift && worstHarm(change) >= shift)
})

/**
 * @param {Look[]} looks each so far
 * @param {number} spent the share of the budget
 */
function isSettled (looks, spent) {
  const [latest, previous] = [looks.at(-1), looks.at(-2)]
  if (!latest || !passes(latest)) return latest?.verdict === 'regressed' && previous?.verdict === 'regressed'
  return passes(previous) && !canSharpen(latest, spent)
}

module.exports = { MIN_ROUNDS, isTimeToLook, isSettled }
