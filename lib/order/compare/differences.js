'use strict'

const { argumentsChanged } = require('./arguments')
const { incomparableCalls, withCommonDetail } = require('./common-ground')
const { describeWaits } = require('./concurrency')
const { compareCounts } = require('./counts')
const { FINISH, entriesOf } = require('./entries')
const { shortenedGaps } = require('./gaps')
const { outcomeChanged } = require('./outcome')
const { hasSharedMethod, namedBySite } = require('./sites')
const { commonStages } = require('./stages')
const { syncCallsReordered } = require('./sync-order')
const { newlyAwaitedCalls, unawaitedCalls } = require('./unawaited')
const { checkedTrace } = require('./validation')
const { waitsOnlyIn } = require('./waits')
const { yieldsLost } = require('./yields')

/** @typedef {import('../../../order').Trace} Trace */
/** @typedef {import('../../../order').Difference} Difference */

const NOTHING_SEEN = 'loopscope: neither trace has a call, so no difference can show. Name the collaborators in `watch`. ' +
  'If the flow takes their methods when it loads, as with destructuring or promisify(), load it inside trace().'

/** @param {import('./types').Wait} wait */
function isBetweenCalls ({ waiter }) {
  return waiter.name !== FINISH
}

/** @type {(traces: Trace[], leftOut: Set<import('../../../order').Call>) => Difference[]} */
function compare (traces, leftOut) {
  const whole = traces.map((trace) => entriesOf(trace, leftOut))
  const counts = compareCounts(whole[0], whole[1])
  // An added or missing call is reported once, and not again as a change to what its neighbours wait for.
  const [before, after] = traces.map((trace) => entriesOf(trace, new Set([...leftOut, ...counts.unpaired])))
  const unpaired = whole.map((entries) => entries.filter(({ call }) => counts.unpaired.has(call)))
  const stages = commonStages(before, after).map(([was, is]) => {
    return { was, is, newWaits: waitsOnlyIn(is, was), lostWaits: waitsOnlyIn(was, is) }
  })
  return [
    ...counts.differences,
    ...unawaitedCalls(before, after, stages.flatMap(({ lostWaits }) => lostWaits)),
    ...stages.flatMap(({ was, is, newWaits, lostWaits }) => [
      ...describeWaits(newWaits.filter(isBetweenCalls), lostWaits.filter(isBetweenCalls), [was, is], unpaired),
      ...syncCallsReordered(was, is),
      ...newlyAwaitedCalls(newWaits),
    ]),
    ...yieldsLost(before, after, shortenedGaps(traces, whole)),
  ]
}

/** @type {(traces: Trace[], leftOut: Set<import('../../../order').Call>) => Difference[]} */
function orderChanged (traces, leftOut) {
  const found = compare(traces, leftOut)
  if (found.length === 0 || !traces.some(hasSharedMethod)) return found
  // Calls of one method from several lines can be mistaken for each other. If telling them apart explains all, they were.
  const bySite = traces.map(namedBySite)
  const leftOutBySite = bySite.flatMap(({ calls }, side) => calls.filter((_, index) => leftOut.has(traces[side].calls[index])))
  return compare(bySite, new Set(leftOutBySite)).length === 0 ? [] : found
}

/** @type {(before: Trace, after: Trace) => Difference[]} */
function differences (before, after) {
  const traces = withCommonDetail([checkedTrace(before, 'before'), checkedTrace(after, 'after')])
  if (traces.every(({ calls }) => calls.length === 0)) process.emitWarning(NOTHING_SEEN, { code: 'LOOPSCOPE_EMPTY_TRACES' })
  const leftOut = incomparableCalls(traces)
  const entries = traces.map((trace) => entriesOf(trace, leftOut))
  const found = [...orderChanged(traces, leftOut), ...argumentsChanged(entries[0], entries[1]), ...outcomeChanged(traces, entries)]
  return [...new Map(found.map((difference) => [difference.message, difference])).values()]
}

module.exports = { differences }
