'use strict'

// Calls that are given something else. Parallel calls may begin in any order, so each is matched with any that is alike.

const { racingFailure } = require('./cut-short')
const { byName, follows, groupBy, runningAt } = require('./entries')
const { describeInputs, distance, signatureOf } = require('./inputs')
const { where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */

/** How many of the unmatched calls are searched for the nearest. */
const MOST_CANDIDATES = 50

/** @type {(entries: Entry[], others: Entry[]) => Entry[]} */
function unmatched (entries, others) {
  const spare = groupBy(others, signatureOf)
  return entries.filter((entry) => !spare.get(signatureOf(entry))?.pop())
}

/** @type {(was: Entry, is: Entry) => string} */
function describe (was, is) {
  return `${describeInputs(was, is)} ${where([was], [is])}.`
}

/** @type {(was: Entry, candidates: Entry[]) => Entry} */
function nearest (was, candidates) {
  const distances = candidates.slice(0, MOST_CANDIDATES).map((is) => distance(was, is))
  return candidates[distances.indexOf(Math.min(...distances))]
}

/** One message for each line of the old flow. @type {(lost: Entry[], gained: Entry[]) => string[]} */
function replaced (lost, gained) {
  const left = [...gained]
  return [...groupBy(lost, ({ call }) => call.line).values()].flatMap(([was, ...alike]) => {
    if (left.length === 0) return []
    const [is, ...taken] = left.splice(left.indexOf(nearest(was, left)), alike.length + 1)
    return describe(was, is) + (taken.length > 0 ? ` ${taken.length + 1} calls differ.` : '')
  })
}

/** Whether calls from `rank` on wait for that one, with no branch beside it that could have come first. @type {(namesakes: Entry[], rank: number, rival: Entry, all: Entry[]) => boolean} */
function mustPrecede (namesakes, rank, rival, all) {
  const later = namesakes.slice(rank).find((entry) => signatureOf(entry) === signatureOf(rival))
  return later !== undefined && follows(later, namesakes[rank]) && runningAt(all, namesakes[rank].began).length === 0
}

/** @type {(was: Entry[], is: Entry[], before: Entry[], after: Entry[]) => string[]} */
function swapped (was, is, before, after) {
  const rank = was.findIndex((entry, rank) => {
    return signatureOf(entry) !== signatureOf(is[rank]) && mustPrecede(was, rank, is[rank], before) && mustPrecede(is, rank, entry, after)
  })
  return rank < 0 ? [] : [`${describe(was[rank], is[rank])} The same calls are made in another order.`]
}

/** @type {(before: Entry[], after: Entry[]) => import('../../../order').Difference[]} */
function argumentsChanged (before, after) {
  const afterNames = byName(after)
  const racing = new Set([...racingFailure(before), ...racingFailure(after)])
  const messages = [...byName(before)].flatMap(([name, was]) => {
    const is = afterNames.get(name) ?? []
    if (![...was, ...is].every(({ call }) => call.arguments)) return []
    const [lost, gained] = [unmatched(was, is), unmatched(is, was)]
    if (lost.length === 0 && gained.length === 0) return swapped(was, is, before, after)
    return replaced(lost.filter((entry) => !racing.has(entry)), gained.filter((entry) => !racing.has(entry)))
  })
  return messages.map((message) => ({ kind: 'arguments', message }))
}

module.exports = { argumentsChanged }
