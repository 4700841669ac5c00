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

/** What brings `entries` back to running `most` at once. @type {(entries: Entry[], most: number, isNew: boolean) => string} */
function remedy (entries, most, isNew) {
  if (most === 1) return 'Await each before the next begins.'
  if (!isNew) return `Limit them to ${most}.`
  return most === entries.length ? 'Start them together, as with Promise.all().' : `Let ${most} run at once.`
}

/** @type {(wait: Wait, isNew: boolean) => string} */
function describeWait ({ waiter, awaited, freeWaiter, freeAwaited }, isNew) {
  const [waiting, free] = [[waiter, awaited], [freeWaiter, freeAwaited]]
  const lines = isNew ? where(free, waiting) : where(waiting, free)
  if (waiter.name === awaited.name) {
    const advice = isNew ? 'Start the next as soon as one ends, not in batches.' : 'Let the earlier ones end first.'
    return `${waiter.name} now waits for ${isNew ? 'more' : 'fewer'} of its earlier calls to end before the next begins ${lines}. ${advice}`
  }
  return isNew
    ? `${waiter.name} did not wait for ${awaited.name}, and now does ${lines}. Start it without awaiting ${awaited.name}.`
    : `${waiter.name} waited for ${awaited.name}, and now does not ${lines}. Await ${awaited.name} first.`
}

/** A stage's calls of these names, with the added or missing ones that ran beside them. @type {(stage: Stage, names: string[], unpaired: Entry[]) => Entry[]} */
function allNamed (stage, names, unpaired) {
  const paired = entriesNamed(stage, names)
  return [...paired, ...unpaired.filter(({ name, began, ended }) => names.includes(name) && paired.some((entry) => entry.began < ended && began < entry.ended))]
}

/** @type {(group: { names: string[], waits: Wait[] }, stages: Stage[], isNew: boolean, unpaired: Entry[][]) => string} */
function describe ({ names, waits }, stages, isNew, unpaired) {
  const [was, is] = stages.map((stage, side) => allNamed(stage, names, unpaired[side]))
  const [mostBefore, mostAfter] = [mostAtOnce(was), mostAtOnce(is)]
  // Between two single calls, who waits for whom says more than a count.
  const isPair = names.length === 2 && was.length === 2 && is.length === 2
  if (isPair || (isNew ? mostAfter >= mostBefore : mostAfter <= mostBefore)) return describeWait(waits[0], isNew)
  const runs = names.length > 1 ? 'run' : 'runs'
  return `${listOf(namesOf(was))} ran ${atATime(mostBefore)}, and now ${runs} ${atATime(mostAfter)} ${where(was, is)}. ${remedy(was, mostBefore, isNew)}`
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
 * @param {Wait[]} newWaits
 * @param {Wait[]} lostWaits
 * @param {Stage[]} stages before and after
 * @param {Entry[][]} unpaired the added or missing calls of each side, which the stages leave out
 * @returns {Difference[]}
 */
function describeWaits (newWaits, lostWaits, [before, after], unpaired) {
  const changes = [true, false].map((isNew) => {
    const waits = distinct(isNew ? newWaits : lostWaits)
    const swaps = waits.filter((wait) => (isNew ? isSwap(wait, after, before) : isSwap(wait, before, after)))
    return { isNew, swaps, groups: connected(waits.filter((wait) => !swaps.includes(wait))) }
  })
  // Calls that now run more or fewer at once change places as a result, which would only bury the cause.
  const regrouped = new Set(changes.flatMap(({ groups }) => groups.flatMap(({ names }) => names)))
  const isResult = (/** @type {Wait} */ { waiter, awaited }) => waiter.async && awaited.async && regrouped.has(waiter.name)
  return changes.flatMap(({ isNew, swaps, groups }) => [
    ...swaps.filter((wait) => !isResult(wait)).map((wait) => swapped(wait, isNew)),
    ...groups.map((group) => /** @type {Difference} */ ({
      kind: isNew ? 'serialized' : 'parallelized',
      message: describe(group, [before, after], isNew, unpaired),
    })),
  ])
}

module.exports = { describeWaits, reordered }
