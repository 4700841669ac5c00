'use strict'

// Finds the calls that wait for another in one trace, and did not in the other.

const { groupBy, runningAt } = require('./entries')
const { matcherOf, placeOf, releasedBefore, replay } = require('./replay')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('./types').Stage} Stage */

/**
 * The calls whose end the flow may not have acted on when `cause` ended. Promises that settle in one turn are acted
 * on in an order that a port changes, so those count too, unless they led to `cause`.
 * @type {(stage: Stage, cause: Entry) => Entry[]}
 */
function unfinishedAt (stage, cause) {
  const turn = cause.call.ended?.turn
  const ancestors = new Set()
  for (let link = cause.cause; link && link.ended > stage.from && link.call.ended?.turn === turn; link = link.cause) ancestors.add(link)
  return stage.entries.filter((entry) => {
    if (!entry.async || entry.released >= cause.ended) return false
    return entry.ended >= cause.ended || (entry.call.ended?.turn === turn && !ancestors.has(entry))
  })
}

/** @type {(stage: Stage, entry: Entry, other: Stage) => Entry | undefined} */
function counterpartOf (stage, entry, other) {
  const namesakes = other.byName.get(entry.name) ?? []
  const mayBe = matcherOf(stage, [entry])
  const sameRank = namesakes[placeOf(stage, entry).rank]
  return sameRank ?? namesakes.find((namesake) => mayBe(entry.name, placeOf(other, namesake)))
}

/**
 * Two branches that share a lock or a queue take it in the order in which they got there, which is timing.
 * @type {(wait: import('./types').Wait, stage: Stage, free: Stage) => boolean}
 */
function mayBeLock ({ awaited, freeWaiter, freeAwaited }, stage, free) {
  const [winner, freeWinner] = [awaited.cause, freeWaiter.cause]
  if (!winner || !freeWinner || winner.name === freeWinner.name || freeAwaited.began < freeWaiter.ended) return false
  /** @type {(first: Entry, second: Entry, among: Stage) => boolean} */
  const outran = (first, second, among) => runningAt(among.byName.get(second.name) ?? [], first.ended).length > 0
  return outran(winner, freeWinner, stage) && outran(freeWinner, winner, free)
}

/**
 * @param {Stage} stage
 * @param {Stage} free the same stage of the other trace
 * @returns {import('./types').Wait[]}
 */
function waitsOnlyIn (stage, free) {
  const waits = []
  for (const [awaited, waiters] of groupBy(stage.entries, ({ cause }) => cause)) {
    if (!awaited || awaited.ended <= stage.from) continue
    const countOf = releasedBefore(stage, awaited.ended)
    const owedBefore = replay(stage, unfinishedAt(stage, awaited), countOf, free)
    for (const [name, [waiter]] of groupBy(waiters, (entry) => entry.name)) {
      const freeWaiter = free.byName.get(name)?.[countOf(name)]
      if (!freeWaiter || freeWaiter.began > owedBefore) continue
      // Something unwatched may have won a race there, and lost it here.
      if (freeWaiter.paused && !waiter.paused && !awaited.paused) continue
      const freeAwaited = counterpartOf(stage, awaited, free)
      const wait = freeAwaited && { waiter, awaited, freeWaiter, freeAwaited }
      if (wait && !mayBeLock(wait, stage, free)) waits.push(wait)
    }
  }
  return waits
}

module.exports = { waitsOnlyIn }
