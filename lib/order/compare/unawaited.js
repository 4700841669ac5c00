'use strict'

// Calls that the flow waited for and no longer does, and the reverse.

const { FINISH, byName, finishOf } = require('./entries')
const { where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('./types').Wait} Wait */
/** @typedef {import('../../../order').Difference} Difference */

/** The calls that were not over when the flow finished. @param {Entry[]} entries */
function leftBehind (entries) {
  const finished = finishOf(entries).began
  return entries.filter((entry) => entry.async && entry.ended > finished)
}

/** @type {(was: Entry[], is: Entry[], causes: Set<Entry | null>) => Entry[]} */
function newlyIgnored (was, is, causes) {
  const ignored = is.filter((entry, rank) => entry.call.ignored && causes.has(was[rank]) && !was[rank].call.ignored)
  /** @param {Entry[]} entries */
  const countIgnored = (entries) => entries.filter(({ call }) => call.ignored).length
  return countIgnored(is) > countIgnored(was) ? ignored : []
}

/**
 * @param {Entry[]} before
 * @param {Entry[]} after
 * @param {Wait[]} lostWaits
 * @returns {Difference[]}
 */
function unawaitedCalls (before, after, lostWaits) {
  const beforeNames = byName(before)
  const causes = new Set(before.map(({ cause }) => cause))
  const [leftBefore, leftAfter] = [byName(leftBehind(before)), byName(leftBehind(after))]
  const finishesSooner = lostWaits.some(({ waiter }) => waiter.name === FINISH)
  const noLongerAwaited = new Set(lostWaits.map(({ awaited }) => awaited.name))

  return [...byName(after)].flatMap(([name, is]) => {
    const was = beforeNames.get(name) ?? []
    const left = leftAfter.get(name) ?? []
    const ignored = newlyIgnored(was, is, causes)
    let change
    let advice = 'Await it, and whatever calls it.'
    // After an error, how many calls are left running is a matter of timing.
    const mayBeTiming = leftBefore.has(name) && !finishesSooner
    if (was.length > 0 && left.length > (leftBefore.get(name)?.length ?? 0) && (finishesSooner || noLongerAwaited.has(name)) && !mayBeTiming) {
      const calls = is.length === 1 ? 'it has' : `${left.length} of its ${is.length} calls ${left.length > 1 ? 'have' : 'has'}`
      const { cause } = finishOf(after)
      if (cause?.call.ended?.failed) advice = `It finishes as soon as ${cause.name} fails: Promise.allSettled() would wait for the rest.`
      change = `the flow finishes before ${calls} ended ${where(was, left)}`
    } else if (ignored.length > 0) {
      const how = ignored[0].async ? 'nothing awaits its promise' : 'it is given no callback and returns nothing that is awaited'
      if (!ignored[0].async) advice = 'Promisify it: an await alone does not wait for a callback.'
      change = `${how} ${where(was, ignored)}`
    }
    return change ? [{ kind: /** @type {const} */ ('unawaited'), message: `${name} was waited for, and now ${change}. ${advice}` }] : []
  })
}

/** @type {(newWaits: Wait[]) => Difference[]} */
function newlyAwaitedCalls (newWaits) {
  return newWaits.filter(({ waiter }) => waiter.name === FINISH).map(({ awaited, freeAwaited }) => ({
    kind: 'serialized',
    message: `The flow finished without waiting for ${awaited.name}, and now waits for it ${where([freeAwaited], [awaited])}.`,
  }))
}

module.exports = { unawaitedCalls, newlyAwaitedCalls }
