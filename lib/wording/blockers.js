'use strict'

// The order in which a person is shown blockers.

/** @typedef {import('../../index').Blocker} Blocker */

/**
 * Those that recur, and then the others.
 * @param {Blocker[]} blockers the heaviest first
 */
const recurringFirst = (blockers) => [...blockers.filter(({ recurring }) => recurring), ...blockers.filter(({ recurring }) => !recurring)]

/**
 * The first `most` of that order. The heaviest of all always has a place.
 * @param {Blocker[]} blockers the heaviest first
 * @param {number} most
 */
function leadingBlockers (blockers, most) {
  const leading = recurringFirst(blockers).slice(0, most)
  return blockers.length === 0 || leading.includes(blockers[0]) ? leading : [...leading.slice(0, -1), blockers[0]]
}

module.exports = { recurringFirst, leadingBlockers }
