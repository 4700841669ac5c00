'use strict'

// Tells a change in a flow from a change in timing, by one rule: once the same calls have ended, the same calls
// must have begun. It holds for series, joins, pools and races alike, in whatever order their calls finish.

const { byName } = require('./entries')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('./types').Stage} Stage */
/** @typedef {import('./types').Place} Place */

/** @type {(stage: Stage, entry: Entry) => Place} */
function placeOf (stage, entry) {
  return /** @type {Place} */ (stage.places.get(entry))
}

/**
 * @param {Stage} stage
 * @param {Entry[]} entries of that stage, in order of beginning
 * @returns {(name: string, place: Place) => boolean} whether a call of the other trace may be one of them
 */
function matcherOf (stage, entries) {
  /** For each name and rank, the lowest `leastRank` at that rank or above. @type {Map<string, number[]>} */
  const floors = new Map()
  for (const [name, namesakes] of byName(entries)) {
    const places = namesakes.map((entry) => placeOf(stage, entry))
    const floor = new Array(places[places.length - 1].rank + 1).fill(Infinity)
    for (const { rank, leastRank } of places) floor[rank] = leastRank
    for (let rank = floor.length - 2; rank >= 0; rank--) floor[rank] = Math.min(floor[rank], floor[rank + 1])
    floors.set(name, floor)
  }
  return (name, { rank, leastRank }) => (floors.get(name)?.[leastRank] ?? Infinity) <= rank
}

/**
 * Plays `other` for as long as every call that ends in it has surely ended in `stage` too.
 * @param {Stage} stage
 * @param {Entry[]} unfinished the entries of `stage` that were under way at some moment
 * @param {(name: string) => number} countOf how many of a name had been released by then
 * @param {Stage} other
 * @returns {number} the step of `other` before which everything that began is owed by that moment
 */
function replay (stage, unfinished, countOf, other) {
  const mayBeUnfinished = matcherOf(stage, unfinished)
  const stop = other.byEnd.find((entry) => {
    const place = placeOf(other, entry)
    return mayBeUnfinished(entry.name, place) || (entry.async && place.rank >= countOf(entry.name))
  })
  return stop?.ended ?? Infinity
}

/** @type {(stage: Stage, step: number) => (name: string) => number} */
function releasedBefore (stage, step) {
  const counts = new Map()
  for (const { name, released } of stage.entries) if (released < step) counts.set(name, (counts.get(name) ?? 0) + 1)
  return (name) => counts.get(name) ?? 0
}

module.exports = { placeOf, matcherOf, replay, releasedBefore }
