'use strict'

// Words the waits that one trace has and the other lacks: calls changed places, or more or fewer run at once.

const { follows } = require('./entries')
const { listOf, namesOf, where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('./types').Stage} Stage */
/** @typedef {import('./types').Wait} Wait */
/** @typedef {import('../../../order').Difference} Difference */

/** @type {(stage: Stage, names: string[]) => Entry[]} */
function entriesNamed (stage, names) {
  return stage.entries.filter(({ name }) => names.includes(name))
}

/** @param {Entry[]} entries */
function mostAtOnce (entries) {
  const changes = entries.filter((entry) => entry.async).flatMap(({ began, ended }) => [[began, 1], [ended, -1]])
  let [running, most] = [0, 1]
  for (const [, change] of changes.sort(([a], [b]) => a - b)) most = Math.max(most, running += change)
  return most
}

/** @param {number} count */
function atATime (count) {
  return `${count === 1 ? 'one' : count} at a time`
}

/** @type {(wait: Wait, stage: Stage, free: Stage) => boolean} */
function isSwap ({ waiter, awaited, freeWaiter, freeAwaited }, stage, free) {
  // A synchronous call overlaps nothing: it can only move.
  if (!freeWaiter.async || !freeAwaited.async) return true
  const names = [waiter.name, awaited.name]
  return follows(freeAwaited, freeWaiter) && mostAtOnce(entriesNamed(free, names)) <= mostAtOnce(entriesNamed(stage, names))
}

/** @type {(wait: Wait, isNew: boolean) => Difference} */
function swapped ({ waiter, awaited, freeWaiter, freeAwaited }, isNew) {
  const [waiting, free] = [[awaited, waiter], [freeWaiter, freeAwaited]]
  if (freeWaiter.began < freeAwaited.began) return isNew ? reordered(free, waiting) : reordered(waiting, free)
  const message = isNew
    ? `${waiter.name} ran while ${awaited.name} was running, and now runs after it has ended ${where(free, [waiter, awaited])}.`
    : `${waiter.name} ran after ${awaited.name} had ended, and now runs before it ends ${where([waiter, awaited], free)}.`
  return { kind: 'reordered', message }
}

/** Each side is the pair in the order in which it ran. @type {(before: Entry[], after: Entry[]) => Difference} */
function reordered (before, after) {
  const [first, second] = before
  return { kind: 'reordered', message: `${first.name} ran before ${second.name}, and now runs after it ${where(before, [after[1], after[0]])}.` }
}

/** Waits that share a method are one change. @param {Wait[]} waits */
function connected (waits) {
  /** @type {{ names: string[], waits: Wait[] }[]} */
  let groups = []
  for (const wait of waits) {
    const names = [wait.awaited.name, wait.waiter.name]
    const touching = groups.filter((group) => group.names.some((name) => names.includes(name)))
    groups = groups.filter((group) => !touching.includes(group))
    groups.push({ names: [...new Set([...touching.flatMap((group) => group.names), ...names])], waits: [...touching.flatMap((group) => group.waits), wait] })
  }
  return groups
}

/** @type {(group: { names: string[], waits: Wait[] }, before: Stage, after: Stage, isNew: boolean) => string} */
function describe ({ names, waits }, before, after, isNew) {
  const [was, is] = [entriesNamed(before, names), entriesNamed(after, names)]
  const [mostBefore, mostAfter] = [mostAtOnce(was), mostAtOnce(is)]
  if (isNew ? mostAfter < mostBefore : mostAfter > mostBefore) {
    const runs = names.length > 1 ? 'run' : 'runs'
    return `${listOf(namesOf(was))} ran ${atATime(mostBefore)}, and now ${runs} ${atATime(mostAfter)} ${where(was, is)}.`
  }
  const { waiter, awaited, freeWaiter, freeAwaited } = waits[0]
  const [waiting, free] = [[waiter, awaited], [freeWaiter, freeAwaited]]
  if (waiter.name === awaited.name) {
    return `${waiter.name} now waits for ${isNew ? 'more' : 'fewer'} of its earlier calls to end before the next begins ${isNew ? where(free, waiting) : where(waiting, free)}.`
  }
  return isNew
    ? `${waiter.name} did not wait for ${awaited.name}, and now does ${where(free, waiting)}.`
    : `${waiter.name} waited for ${awaited.name}, and now does not ${where(waiting, free)}.`
}

/** A long loop has the same wait many times. @param {Wait[]} waits */
function distinct (waits) {
  const firsts = new Map()
  for (const wait of waits) {
    const key = JSON.stringify([wait.waiter, wait.awaited].map(({ name, call }) => [name, call.line]))
    if (!firsts.has(key)) firsts.set(key, wait)
  }
  return [...firsts.values()]
}

/**
 * @param {Wait[]} allWaits
 * @param {Stage} before
 * @param {Stage} after
 * @param {boolean} isNew whether it is `after` that has the waits
 * @returns {Difference[]}
 */
function describeWaits (allWaits, before, after, isNew) {
  const waits = distinct(allWaits)
  const swaps = waits.filter((wait) => (isNew ? isSwap(wait, after, before) : isSwap(wait, before, after)))
  const groups = connected(waits.filter((wait) => !swaps.includes(wait)))
  const kind = isNew ? 'serialized' : 'parallelized'
  return [
    ...swaps.map((wait) => swapped(wait, isNew)),
    ...groups.map((group) => /** @type {Difference} */ ({ kind, message: describe(group, before, after, isNew) })),
  ]
}

module.exports = { describeWaits, reordered }
