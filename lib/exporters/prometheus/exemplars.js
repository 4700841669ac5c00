'use strict'

// Links the stall counters to the latest stall's trace. A registry prints exemplars only as OpenMetrics.

/**
 * Its value is what that stall added to the series.
 * @param {import('./series').Series} series
 * @param {import('../reading').TracedStall | null | undefined} stall
 */
function exemplarOf ({ name, labels }, stall) {
  if (!stall) return undefined
  const isItsCount = name === 'loopscope_stalls_total' && labels.cause === (stall.cause ?? 'unknown')
  if (!isItsCount && name !== 'loopscope_stall_seconds_total') return undefined
  return {
    labelSet: { trace_id: stall.traceId },
    value: isItsCount ? 1 : stall.durationMs / 1000,
    timestamp: Math.round(stall.startedAt + stall.durationMs) / 1000,
  }
}

module.exports = { exemplarOf }
