'use strict'

// Lag over time and by percentile, and the traffic that it was measured under.

const { MILLISECONDS, PER_SECOND, byPercentile, overTime, overlaid, sampledCurves } = require('../charts')
const { columns, section } = require('../parts')

/** @typedef {import('../charts').Side} Side */

const MEANING = 'How long an event that arrives at a random instant waits for the loop.'

/** @param {import('../view').View} report */
function lag (report) {
  const { quantiles, lagMs } = report.curves
  // Among several threads, a long block is counted in one step, and goes on through its neighbours.
  const underWay = (/** @type {number} */ at) => report.figures.stalls.longest
    .find(({ startedAt, durationMs }) => startedAt <= at && at <= startedAt + durationMs)?.durationMs ?? 0
  const timeline = overTime('Lag over time', MILLISECONDS, report, [
    { label: 'longest', color: 'faint-line', dashed: true, value: (point) => Math.max(point.lagMaxMs, underWay(point.at)) },
    { label: 'p99', color: 'first', value: (point) => point.lagP99Ms },
    { label: 'p50', color: 'second', value: (point) => point.lagP50Ms },
  ], { marked: true })
  const curves = byPercentile('By percentile', quantiles, [
    { label: 'lag', color: 'first', values: lagMs },
    { label: 'duration of a task', color: 'second', dashed: true, values: sampledCurves(report).tasksMs },
  ])
  const traffic = report.figures.requests > 0 && overTime('HTTP requests begun', PER_SECOND, report, [
    { label: 'requests', color: 'first', value: (point) => point.requestsPerSecond },
  ])
  return section('Lag', MEANING, timeline, columns(curves, traffic))
}

/** @param {Side[]} sides */
function comparedLag (sides) {
  const curves = sides.map(({ report, ...look }) => ({ ...look, values: report.curves.lagMs }))
  return section('Lag', MEANING, columns(
    overlaid('Lag p99 over time', MILLISECONDS, sides, (point) => point.lagP99Ms),
    byPercentile('Lag by percentile', sides[0].report.curves.quantiles, curves),
  ))
}

/** @param {Side[]} sides */
function comparedTraffic (sides) {
  return sides.some(({ report }) => report.figures.requests > 0) && section(
    'Traffic',
    'Lag grows with load, so the two sides should have had about the same.',
    overlaid('HTTP requests begun', PER_SECOND, sides, (point) => point.requestsPerSecond),
  )
}

module.exports = { lag, comparedLag, comparedTraffic }
