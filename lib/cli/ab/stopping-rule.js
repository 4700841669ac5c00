'use strict'

// Says when the evidence suffices. Every look at it is another chance for noise to pass for a difference,
// so looks grow rarer, and a difference must show in two running.

/** @typedef {import('../../native/analysis').Verdict} Verdict */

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

/** @param {Verdict[]} looks the verdict at each so far */
function isSettled (looks) {
  const latest = looks.at(-1)
  return latest === 'unchanged' || ((latest === 'regressed' || latest === 'improved') && latest === looks.at(-2))
}

module.exports = { MIN_ROUNDS, isTimeToLook, isSettled }
