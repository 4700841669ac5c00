'use strict'

// Calls that were added or went missing.

const { FINISH, byName, finishOf, runningAt } = require('./entries')
const { replay } = require('./replay')
const { stageOf } = require('./stages')
const { times, where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */

/**
 * When a flow may have stopped starting calls with some still running: at a failure, or else at its finish.
 * @param {Entry[]} entries
 */
function stopOf (entries) {
  const failures = entries.filter(({ call }) => call.ended?.failed).sort((a, b) => a.ended - b.ended)
  return (failures.find(({ ended }) => runningAt(entries, ended).length > 0) ?? failures.at(-1) ?? finishOf(entries)).ended
}

/** @type {(entries: Entry[], step: number) => string} */
function endedBy (entries, step) {
  const ended = entries.filter((entry) => entry.async && entry.ended <= step)
  return String([...byName(ended)].map(([name, { length }]) => `${name} ${length}`).sort())
}

/** How many calls of a name `more` began without any call that `fewer` had running at `step`. @type {(more: Entry[], fewer: Entry[], step: number) => (name: string) => number} */
function owedAt (more, fewer, step) {
  const unfinished = fewer.filter((entry) => entry.async && entry.released < step && entry.ended >= step)
  const owedBefore = replay(stageOf(fewer), unfinished, () => Infinity, stageOf(more))
  return (name) => more.filter((entry) => entry.name === name && entry.began < owedBefore).length
}

/**
 * How far a flow gets before an error stops it, or before watching stops, depends on timing.
 * @type {(more: Entry[], fewer: Entry[]) => (name: string, count: number) => boolean}
 */
function timingExplains (more, fewer) {
  const [moreStop, fewerStop] = [stopOf(more), stopOf(fewer)]
  const stoppedSooner = runningAt(fewer, fewerStop).length > 0 && endedBy(more, moreStop) !== endedBy(fewer, fewerStop)
  const owed = owedAt(more, fewer, stoppedSooner ? fewerStop : Infinity)
  return (name, count) => {
    if (owed(name) > count) return false
    if (!stoppedSooner || fewer.some((entry) => entry.name === name && entry.released >= fewerStop)) return true
    // It goes on after the stop in one trace, where the other had the same chance and did not.
    const chances = new Set(fewer.filter(({ ended }) => ended >= fewerStop && ended < Infinity).map(outcomeOf))
    return !more.some((entry) => entry.name === name && entry.cause && entry.released >= moreStop && chances.has(outcomeOf(entry.cause)))
  }
}

/** @param {Entry} entry */
function outcomeOf ({ name, call }) {
  return `${name} ${call.ended?.failed}`
}

/**
 * The calls of `longer` that have no counterpart in `shorter`, judged by what began before each.
 * @type {(longer: Entry[], shorter: Entry[], positions: Map<Entry, number>) => Entry[]}
 */
function surplusOf (longer, shorter, positions) {
  /** @type {(a: Entry, b: Entry) => number} */
  const distance = (a, b) => Math.abs(Number(positions.get(a)) - Number(positions.get(b)))
  const surplus = []
  for (const [index, entry] of longer.entries()) {
    const wanted = shorter[index - surplus.length]
    const spare = longer.length - shorter.length - surplus.length
    if (spare === 0) break
    const rivals = wanted && distance(entry, wanted) > 0 ? longer.slice(index + 1, index + 1 + spare) : []
    if (!wanted || rivals.some((rival) => distance(rival, wanted) < distance(entry, wanted))) surplus.push(entry)
  }
  return surplus
}

/** @type {(name: string, before: Entry[], after: Entry[], surplus: Entry[], failure?: Entry) => string} */
function describe (name, before, after, surplus, failure) {
  const lines = where(before, after)
  const since = failure ? ` The ${after.length > before.length ? 'added' : 'missing'} ${surplus.length > 1 ? 'calls come' : 'call comes'} after ${failure.name} fails.` : ''
  if (before.length === 0) return `${name} was not called, and now is called ${times(after.length)} ${lines}.${since}`
  if (after.length > 0) return `${name} was called ${times(before.length)}, and now is called ${times(after.length)} ${lines}.${since}`
  return `${name} was called ${times(before.length)}, and now is not called ${lines}.${since || ' A call through a reference taken before trace() is not seen.'}`
}

/**
 * @param {Entry[]} before
 * @param {Entry[]} after
 * @returns {{ differences: import('../../../order').Difference[], unpaired: Set<import('../../../order').Call> }}
 */
function compareCounts (before, after) {
  const [beforeNames, afterNames] = [byName(before), byName(after)]
  const uneven = new Set([...beforeNames.keys(), ...afterNames.keys()].filter((name) => beforeNames.get(name)?.length !== afterNames.get(name)?.length))
  const result = { differences: /** @type {import('../../../order').Difference[]} */ ([]), unpaired: new Set() }
  if (uneven.size === 0) return result

  const positions = new Map()
  for (const entries of [before, after]) {
    let position = 0
    for (const entry of entries) positions.set(entry, uneven.has(entry.name) || entry.name === FINISH ? position : position++)
  }
  const explains = { added: timingExplains(after, before), missing: timingExplains(before, after) }
  for (const name of uneven) {
    const [was, is] = [beforeNames.get(name) ?? [], afterNames.get(name) ?? []]
    const kind = is.length > was.length ? 'added' : 'missing'
    const [longer, shorter, entries] = kind === 'added' ? [is, was, after] : [was, is, before]
    if (explains[kind](name, shorter.length)) continue
    const surplus = surplusOf(longer, shorter, positions)
    for (const { call } of surplus) result.unpaired.add(call)
    const failure = entries.find(({ call, ended }) => call.ended?.failed && ended < surplus[0].began)
    result.differences.push({ kind, message: describe(name, was, is, surplus, failure) })
  }
  return result
}

module.exports = { compareCounts }
