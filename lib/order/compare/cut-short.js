'use strict'

// How far parallel work gets before an error stops it, or before watching stops, depends on timing. This tells
// that from a call that was really added or dropped. `more` is the trace with more calls of a name.

const { byName, finishOf, follows, runningAt } = require('./entries')
const { replay } = require('./replay')
const { areInOneBurst, stageOf } = require('./stages')

/** @typedef {import('./types').Entry} Entry */

/**
 * Where a flow may have stopped starting calls with some still running: at a failure, or else at its finish.
 * @param {Entry[]} entries
 */
function stopOf (entries) {
  const failures = entries.filter(({ call }) => call.ended?.failed).sort((a, b) => a.ended - b.ended)
  return failures.find(({ ended }) => runningAt(entries, ended).length > 0) ?? failures.at(-1) ?? finishOf(entries)
}

/** @type {(entries: Entry[], step: number) => string} */
function endedBy (entries, step) {
  const ended = entries.filter((entry) => entry.async && entry.ended <= step)
  return String([...byName(ended)].map(([name, { length }]) => `${name} ${length}`).sort())
}

/**
 * Unwatched work in a branch takes a time that no trace shows. These are the calls that may owe their start to it.
 * @type {(entries: Entry[], stop: Entry) => Set<Entry>}
 */
function luckyCalls (entries, stop) {
  const lucky = new Set()
  if (!stop.call.ended?.failed) return lucky
  let isUncertain = false
  for (const entry of entries.filter(({ began }) => began > stop.released)) {
    const isRival = entry.began < stop.ended && !areInOneBurst(entry, stop) && !follows(stop, entry)
    isUncertain ||= entry.call.began.paused && (isRival || entry === stop)
    if ((isRival && isUncertain) || lucky.has(entry.previous)) lucky.add(entry)
  }
  return lucky
}

/** The calls that `more` began without any call that `fewer` had running at `step`. @type {(more: Entry[], fewer: Entry[], step: number) => Entry[]} */
function owedAt (more, fewer, step) {
  const unfinished = fewer.filter((entry) => entry.async && entry.released < step && entry.ended >= step)
  const owedBefore = replay(stageOf(fewer), unfinished, () => Infinity, stageOf(more))
  return more.filter((entry) => entry.began < owedBefore)
}

/**
 * Whether `fewer` had the chance to make this call after its stop, and made none.
 * @type {(entry: Entry, more: Entry[], fewer: Entry[], step: number) => boolean}
 */
function wasDeclined ({ name, call, cause }, more, fewer, step) {
  if (!cause) return false
  const [ours, theirs] = [more, fewer].map((entries) => entries.filter((entry) => entry.name === cause.name))
  // A pool's workers are all alike. Elsewhere only the same call will do, as far as its rank can tell.
  const isWorker = cause.name === name && cause.call.line === call.line
  const rank = ours.indexOf(cause)
  return (isWorker ? theirs : theirs.slice(rank, rank + 1)).some((chance) => {
    const isAlike = chance.call.ended?.failed === cause.call.ended?.failed
    return isAlike && chance.ended >= step && !fewer.some((entry) => entry.cause === chance && entry.async)
  })
}

/** @type {(more: Entry[], fewer: Entry[]) => (name: string, count: number) => boolean} */
function timingExplains (more, fewer) {
  const [moreStop, fewerStop] = [stopOf(more), stopOf(fewer)]
  const stoppedSooner = runningAt(fewer, fewerStop.ended).length > 0 && endedBy(more, moreStop.ended) !== endedBy(fewer, fewerStop.ended)
  const lucky = fewerStop.call.ended?.failed ? luckyCalls(more, moreStop) : new Set()
  const owed = byName(owedAt(more, fewer, stoppedSooner ? fewerStop.ended : Infinity).filter((entry) => !lucky.has(entry)))
  return (name, count) => {
    if ((owed.get(name)?.length ?? 0) > count) return false
    if (!stoppedSooner || fewer.some((entry) => entry.name === name && entry.released >= fewerStop.ended)) return true
    return !more.some((entry) => entry.name === name && entry.released >= moreStop.ended && wasDeclined(entry, more, fewer, fewerStop.ended))
  }
}

/**
 * The calls of parallel work that a failure ended, other than its first. Another run may get to other ones.
 * @type {(entries: Entry[]) => Entry[]}
 */
function racingFailure (entries) {
  const stop = stopOf(entries)
  if (!stop.call.ended?.failed || !follows(finishOf(entries), stop)) return []
  let fork = stop
  while (fork.cause && runningAt(entries, fork.released).length > 0) fork = fork.cause
  return entries.filter((entry) => entry.released > fork.released && !follows(entry, stop))
}

module.exports = { timingExplains, racingFailure }
