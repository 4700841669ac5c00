'use strict'

// Two traces may have been recorded with other options, or by other releases. Only what both could see is compared.

const { isOfResult } = require('./entries')
const { withoutValues } = require('./shapes')

/** @typedef {import('../../../order').Trace} Trace */

/** @type {(traces: Trace[]) => Trace[]} */
function withCommonDetail (traces) {
  if (traces.every(({ values }) => values)) return traces
  return traces.map((trace) => ({
    ...trace,
    outcome: trace.outcome && withoutValues(trace.outcome),
    calls: trace.calls.map((call) => ({
      ...call,
      arguments: call.arguments?.map(withoutValues),
      steps: Object.fromEntries(Object.entries(call.steps ?? {}).map(([name, shape]) => [name, withoutValues(shape)])),
    })),
  }))
}

/** The calls to treat as unwatched work. @type {(traces: Trace[]) => Set<import('../../../order').Call>} */
function incomparableCalls (traces) {
  const followsResults = traces.every(({ delegated }) => delegated)
  const delegated = new Set(traces.flatMap((trace) => trace.delegated ?? []))
  return new Set(traces.flatMap(({ calls }) => calls).filter(({ name, ended }) => {
    // As in mysql2, it only gives the same client in the other style.
    if (name.endsWith('.promise') && ended?.by === 'return') return true
    return !followsResults && (isOfResult(name) || delegated.has(name))
  }))
}

module.exports = { withCommonDetail, incomparableCalls }
