'use strict'

// Work between two calls that gave the loop many turns, and now gives it few or none.

const { racingFailure } = require('./cut-short')
const { FINISH, finishOf, groupBy } = require('./entries')
const { where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('../../../order').Trace} Trace */
/** What follows a call, or the flow's start. @typedef {{ from: Entry | null, to: Entry | undefined, yields: number }} Gap */

/** Work that yields by the clock does so more or less often in each run. Only a larger loss than this is a change. */
const LEAST_PARTIAL_LOSS = 10

/** Those with the most yields come first. @type {(trace: Trace, entries: Entry[]) => Gap[]} */
function gapsOf (trace, entries) {
  const followers = groupBy(entries, ({ previous }) => previous)
  return [null, ...entries.filter(({ name }) => name !== FINISH)].map((from) => {
    const next = followers.get(from) ?? []
    return { from, to: next.find(({ call }) => call.began.paused) ?? next[0], yields: (from?.call ?? trace).yields ?? 0 }
  }).sort((a, b) => b.yields - a.yields)
}

/** @type {(before: Gap[], after: Gap[], weigh: (yields: number) => number) => number} */
function fallIn (before, after, weigh) {
  const [was, is] = [before, after].map((gaps) => gaps.reduce((sum, { yields }) => sum + weigh(yields), 0))
  return was - is
}

/** @type {(was: Gap, is: Gap) => string} */
function describe (was, is) {
  const start = was.from?.name ?? "the flow's start"
  const place = was.to?.call.began.paused ? `between ${start} and ${was.to.name === FINISH ? "the flow's end" : was.to.name}` : `after ${start}`
  const [before, after] = [was, is].map(({ from, to }) => [from, to].flatMap((entry) => (entry && entry.name !== FINISH ? [entry] : [])))
  const lines = before.length + after.length > 0 ? ` ${where(before, after)}` : ''
  return `The loop got ${was.yields} turns ${place}, and now gets ${is.yields || 'none'}${lines}. ` +
    'Put back the yield, as `await setImmediate()` from node:timers/promises.'
}

/** @type {(traces: Trace[], entries: Entry[][]) => { from: Entry | null, message: string }[]} */
function shortenedGaps (traces, entries) {
  if (traces.some(({ yields }) => yields === undefined)) return []
  const [before, after] = traces.map((trace, side) => gapsOf(trace, entries[side]))
  const racing = new Set(racingFailure(entries[0]))
  // After a join, timing decides which call the yields follow. So the whole flow must have lost them.
  const [fewerGaps, fewerYields] = [fallIn(before, after, Math.sign) > 0, fallIn(before, after, Number) >= LEAST_PARTIAL_LOSS]

  /** @type {(was: Gap, is: Gap) => boolean} */
  function isShortened ({ from, to, yields }, is) {
    if (from && racing.has(from)) return false
    // A single yield may be the one that a call of its own makes needless.
    if (is.yields === 0) return yields > 1 && fewerGaps
    return fewerYields && Boolean(to?.call.began.paused) && yields - is.yields >= Math.max(LEAST_PARTIAL_LOSS, yields / 2)
  }

  const [beforeNames, afterNames] = [before, after].map((gaps) => groupBy(gaps, ({ from }) => from?.name))
  const finished = finishOf(entries[1]).began
  return [...beforeNames].flatMap(([name, all]) => {
    // Watching stops when a call that outlasts the flow ends, so it may have kept any number of yields.
    const namesakes = afterNames.get(name) ?? []
    const is = namesakes.filter(({ from }) => !from || from.ended < finished)
    const was = all.slice(namesakes.length - is.length)
    const rank = is.findIndex((gap, rank) => rank < was.length && isShortened(was[rank], gap))
    return rank < 0 ? [] : [{ from: was[rank].from, message: describe(was[rank], is[rank]) }]
  })
}

module.exports = { shortenedGaps }
