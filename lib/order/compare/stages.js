'use strict'

// Cuts two traces at the moments when both had made the same calls. Arguments need not tell one call of a
// method from another, so the fewer share a stage, the more can be said about each.

const { byName } = require('./entries')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('./types').Stage} Stage */

/**
 * The states of a flow just after an asynchronous call ended, where it is plain which calls were still running.
 * @param {Entry[]} entries
 * @returns {Map<string, number>} the step of each
 */
function plainStates (entries) {
  const named = byName(entries)
  const counts = new Map([...named.keys()].sort().map((name) => [name, { released: 0, ended: 0 }]))
  const events = entries.flatMap((entry) => [
    { entry, step: entry.released + 0.5, kind: /** @type {const} */ ('released') },
    { entry, step: entry.ended, kind: /** @type {const} */ ('ended') },
  ])
  const states = new Map()
  for (const { entry, step, kind } of events.filter(({ step }) => step < Infinity).sort((a, b) => a.step - b.step)) {
    const count = counts.get(entry.name)
    if (count) count[kind]++
    if (kind === 'released' || !entry.async) continue
    const isPlain = [...counts].every(([name, { released, ended }]) => released === ended || named.get(name)?.length === 1)
    if (isPlain) states.set(JSON.stringify([...counts.values()]), step)
  }
  return states
}

/** Calls that one cause starts in one turn always begin in the same order. @type {(a: Entry, b: Entry) => boolean} */
function areInOneBurst (a, b) {
  return a.cause === b.cause && a.call.began.turn === b.call.began.turn
}

/** @type {(entries: Entry[], from?: number) => Stage} */
function stageOf (entries, from = -1) {
  /** @type {Stage['places']} */
  const places = new Map()
  const ranks = new Map()
  /** For each burst, how many calls of each name are sure to have begun by its end. @type {Map<Entry, Map<string, number>>} */
  const burstCounts = new Map()
  /** @type {Map<Entry | null, Entry>} */
  const lastCaused = new Map()
  for (const entry of entries) {
    const sibling = lastCaused.get(entry.cause)
    const shared = sibling && areInOneBurst(sibling, entry) ? burstCounts.get(sibling) : undefined
    const counts = shared ?? new Map(entry.previous ? burstCounts.get(entry.previous) : undefined)
    const place = { rank: ranks.get(entry.name) ?? 0, leastRank: counts.get(entry.name) ?? 0 }
    places.set(entry, place)
    ranks.set(entry.name, place.rank + 1)
    counts.set(entry.name, place.leastRank + 1)
    burstCounts.set(entry, counts)
    lastCaused.set(entry.cause, entry)
  }
  const byEnd = entries.filter(({ ended }) => ended < Infinity).sort((a, b) => a.ended - b.ended)
  return { entries, places, byName: byName(entries), byEnd, from }
}

/** @type {(entries: Entry[], cuts: number[]) => Stage[]} */
function cutAt (entries, cuts) {
  const waiting = [...entries].sort((a, b) => a.released - b.released)
  let next = 0
  /** @type {Entry[]} */
  let members = []
  return [-1, ...cuts].map((from, index) => {
    members = members.filter(({ ended }) => ended > from)
    while (next < waiting.length && waiting[next].released < (cuts[index] ?? Infinity)) members.push(waiting[next++])
    return stageOf(members.sort((a, b) => a.began - b.began), from)
  })
}

/** @type {(before: Entry[], after: Entry[]) => [Stage, Stage][]} */
function commonStages (before, after) {
  const afterStates = plainStates(after)
  const shared = [...plainStates(before)].filter(([state]) => afterStates.has(state))
  const afterStages = cutAt(after, shared.map(([state]) => Number(afterStates.get(state))))
  return cutAt(before, shared.map(([, step]) => step)).map((stage, index) => [stage, afterStages[index]])
}

module.exports = { commonStages, stageOf, areInOneBurst }
