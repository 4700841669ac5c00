'use strict'

const { describeWaits } = require('./concurrency')
const { compareCounts } = require('./counts')
const { FINISH, entriesOf } = require('./entries')
const { commonStages } = require('./stages')
const { syncCallsReordered } = require('./sync-order')
const { newlyAwaitedCalls, unawaitedCalls } = require('./unawaited')
const { checkedTrace } = require('./validation')
const { waitsOnlyIn } = require('./waits')
const { yieldsLost } = require('./yields')

/** @typedef {import('../../../order').Trace} Trace */

/** @param {import('./types').Wait} wait */
function isBetweenCalls ({ waiter }) {
  return waiter.name !== FINISH
}

/** @type {(before: Trace, after: Trace) => import('../../../order').Difference[]} */
function differences (beforeTrace, afterTrace) {
  const traces = [checkedTrace(beforeTrace, 'before'), checkedTrace(afterTrace, 'after')]
  const counts = compareCounts(entriesOf(traces[0]), entriesOf(traces[1]))
  // An added or missing call is reported once, and not again as a change to what its neighbours wait for.
  const [before, after] = traces.map((trace) => entriesOf(trace, counts.unpaired))
  const stages = commonStages(before, after).map(([was, is]) => {
    return { was, is, newWaits: waitsOnlyIn(is, was), lostWaits: waitsOnlyIn(was, is) }
  })
  const found = [
    ...counts.differences,
    ...unawaitedCalls(before, after, stages.flatMap(({ lostWaits }) => lostWaits)),
    ...stages.flatMap(({ was, is, newWaits, lostWaits }) => [
      ...describeWaits(newWaits.filter(isBetweenCalls), was, is, true),
      ...describeWaits(lostWaits.filter(isBetweenCalls), was, is, false),
      ...syncCallsReordered(was, is),
      ...newlyAwaitedCalls(newWaits),
    ]),
    ...yieldsLost(before, after),
  ]
  return [...new Map(found.map((difference) => [difference.message, difference])).values()]
}

module.exports = { differences }
