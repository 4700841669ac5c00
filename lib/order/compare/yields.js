'use strict'

// Calls that had turns of the loop between them, and now follow each other without one.

const { FINISH, byName } = require('./entries')
const { listOf, namesOf, where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {{ length: number, first: Entry }} Stretch */

/** @param {Entry} entry */
function spansTurns ({ call }) {
  return call.ended?.turn !== call.began.turn
}

/** For each call, the calls that led to it with no turn of the loop. @param {Entry[]} entries */
function stretchesOf (entries) {
  /** @type {Map<Entry, Stretch>} */
  const stretches = new Map()
  for (const entry of entries) {
    const { previous, call } = entry
    const stretch = previous?.call.began.turn === call.began.turn ? stretches.get(previous) : undefined
    stretches.set(entry, { length: (stretch?.length ?? 0) + 1, first: stretch?.first ?? entry })
  }
  /** The end of the longest stretch that ends in one of `calls`. @param {Entry[]} calls */
  return (calls) => calls.reduce((longest, last) => {
    const stretch = /** @type {Stretch} */ (stretches.get(last))
    return stretch.length > longest.length ? { ...stretch, last } : longest
  }, { length: 0, first: calls[0], last: calls[0] })
}

/**
 * The calls that come after a yield. A call that takes turns of its own needs none after it, unless it no longer does.
 * @type {(entries: Entry[], nowInstant: Set<string>) => Entry[]}
 */
function afterYields (entries, nowInstant) {
  return entries.filter(({ previous, call }) => {
    return previous && previous.call.began.turn !== call.began.turn && (!spansTurns(previous) || nowInstant.has(previous.name))
  })
}

/** @type {(stretch: Stretch & { last: Entry }) => Entry[]} */
function callsIn ({ first, last }) {
  const calls = [last]
  for (let link = last; link !== first && link.previous; link = link.previous) calls.push(link.previous)
  return calls.reverse()
}

/** @type {(allBefore: Entry[], allAfter: Entry[]) => import('../../../order').Difference[]} */
function lengthenedStretches (allBefore, allAfter) {
  const [before, after] = [allBefore, allAfter].map((entries) => entries.filter(({ name }) => name !== FINISH))
  const [beforeNames, afterNames] = [byName(before), byName(after)]
  const nowInstant = new Set([...afterNames].filter(([name, is]) => {
    const was = beforeNames.get(name) ?? []
    return was.length > 1 && was.every(spansTurns) && !is.some(spansTurns)
  }).map(([name]) => name))
  const [yieldsBefore, yieldsAfter] = [afterYields(before, nowInstant), afterYields(after, nowInstant)]
  if (yieldsAfter.length >= yieldsBefore.length) return []

  const [longestBefore, longestAfter] = [stretchesOf(before), stretchesOf(after)]
  const keptYields = byName(yieldsAfter)
  const reported = new Set()
  return [...byName(yieldsBefore)].flatMap(([name, yielded]) => {
    const [was, is] = [longestBefore(beforeNames.get(name) ?? []), longestAfter(afterNames.get(name) ?? [])]
    const kept = keptYields.get(name)?.length ?? 0
    if (kept >= yielded.length || is.length <= was.length || reported.has(is.first)) return []
    const stretch = callsIn(is)
    // A pool that was cold and now is warm answers at once too, but not over and over in one turn.
    if (yielded.every(({ previous }) => previous && spansTurns(previous)) && namesOf(stretch).length === stretch.length) return []
    reported.add(is.first)
    const turns = yielded.length > 1 ? `${yielded.length} times` : 'once'
    const now = kept === 0 ? 'never does' : `does ${kept > 1 ? `${kept} times` : 'once'}`
    const message = `The loop got a turn before ${name} ${turns}, and now ${now}: ${stretch.length} calls of ${listOf(namesOf(stretch))} ` +
      `run in one turn ${where(yielded, stretch)}. Put back the yield, as \`await setImmediate()\` from node:timers/promises.`
    return [{ kind: /** @type {const} */ ('yieldsLost'), message }]
  })
}

/** @type {(before: Entry[], after: Entry[], gaps: { from: Entry | null, message: string }[]) => import('../../../order').Difference[]} */
function yieldsLost (before, after, gaps) {
  const stretches = lengthenedStretches(before, after)
  // After a call that takes no turn, both are the same loss.
  const others = gaps.filter(({ from }) => stretches.length === 0 || !from || spansTurns(from))
  return [...stretches, ...others.map(({ message }) => ({ kind: /** @type {const} */ ('yieldsLost'), message }))]
}

module.exports = { yieldsLost }
