'use strict'

// Lays a report's points out along a time axis. Pauses between runs are cut to a narrow break:
// at their true length, a night would squeeze two one-minute runs into a pixel each.

const { instant } = require('../../wording/format')

/**
 * @typedef {import('../../native/analysis').Point} Point
 * @typedef {import('../../native/analysis').Report} Report
 * @typedef {import('./chart').Look & { value: (point: Point) => number | null }} Reading
 * @typedef {{ points: Point[], from: number, to: number }} Stretch
 */

/** The width of all breaks together, as a share of the recorded time. */
const BREAKS_SHARE = 0.02

/**
 * Parts of the timeline with no pause in them.
 * @param {Report} report
 */
function stretches ({ timeline, figures, intervals, runs }) {
  const step = Math.min(...timeline.slice(1).map((point, index) => point.at - timeline[index].at))
  const usual = Math.max(step, figures.elapsedMs / intervals)
  // A point's elapsed time is a sum over threads, so it can be far more than the wall-clock time it covers.
  const covers = (/** @type {Point} */ { elapsedMs }) => Math.max(elapsedMs / runs, Math.min(elapsedMs, usual), 1)

  /** @type {Stretch[]} */
  const found = []
  timeline.forEach((point, index) => {
    const previous = timeline[index - 1]
    const [from, to] = [point.at - covers(point) / 2, point.at + covers(point) / 2]
    if (!previous || point.at - previous.at > covers(previous) + covers(point)) found.push({ points: [], from, to })
    const stretch = found[found.length - 1]
    stretch.points.push(point)
    stretch.to = to
  })
  return found
}

/**
 * The clock is the better axis, but has no meaning across a break.
 * @param {Report} report
 * @returns {'clock' | 'recorded'}
 */
function bestAxis (report) {
  return stretches(report).length === 1 ? 'clock' : 'recorded'
}

/**
 * @param {Report} report
 * @param {'clock' | 'recorded'} axis
 * @param {Reading[]} readings
 * @returns {import('./chart').Track}
 */
function trackOverTime (report, axis, readings) {
  const parts = stretches(report)
  const recordedMs = parts.reduce((sum, { from, to }) => sum + to - from, 0)
  const breakMs = recordedMs * BREAKS_SHARE / Math.max(1, parts.length - 1)

  /** @type {[ms: number, point: Point | null][]} */
  const placed = []
  let start = axis === 'clock' ? parts[0].from : 0
  for (const { points, from, to } of parts) {
    if (placed.length > 0) placed.push([start - breakMs / 2, null])
    // The first and last values are held out to the edges, which also gives a lone interval its width.
    placed.push([start, points[0]])
    for (const point of points) placed.push([start + point.at - from, point])
    placed.push([start + to - from, points[points.length - 1]])
    start += to - from + breakMs
  }

  return {
    x: placed.map(([ms]) => ms / 1000),
    places: placed.map(([, point]) => point ? instant(point.at) : ''),
    lines: readings.map(({ value, ...look }) => ({ ...look, values: placed.map(([, at]) => at && value(at)) })),
  }
}

module.exports = { bestAxis, trackOverTime }
