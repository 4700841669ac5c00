'use strict'

// Lays a report's points out along a time axis. Long pauses are cut to a narrow break:
// at their true length, a night would squeeze two one-minute runs into a pixel each.

const { period } = require('./words')

/**
 * @typedef {import('../../native/analysis').Point} Point
 * @typedef {import('./view').View} View
 * @typedef {import('./view').Range} Range
 * @typedef {import('./chart').Stretch} Stretch
 * @typedef {import('./chart').Look & { value: (point: Point) => number | null }} Reading
 */

/** The width of one break, and of all together, as shares of the recorded time. */
const BREAK_SHARE = 0.06
const ALL_BREAKS_SHARE = 0.2
/** Instants are rounded. */
const LEAST_PAUSE_MS = 2

/**
 * The steps of threads that ran side by side overlap, so neighbours are parted between their middles.
 * @param {(Range & { at: number })[]} points
 * @returns {Range[]}
 */
function spansOf (points) {
  let [reached, edge] = [-Infinity, -Infinity]
  return points.map((point, index) => {
    const from = point.from > reached + LEAST_PAUSE_MS ? point.from : edge
    const next = points[index + 1]
    reached = Math.max(reached, point.to)
    edge = Math.max(from, next ? Math.min(reached, Math.max(next.from, (point.at + next.at) / 2)) : reached)
    return { from, to: edge }
  })
}

/**
 * The time between `ranges` that none of them covers, in order.
 * @param {Range[]} ranges
 * @returns {Range[]}
 */
function pausesIn (ranges) {
  const inOrder = [...ranges].sort((a, b) => a.from - b.from)
  let reached = inOrder[0]?.to
  return inOrder.flatMap(({ from, to }) => {
    const pause = { from: reached, to: from }
    reached = Math.max(reached, to)
    return pause.to > pause.from + LEAST_PAUSE_MS ? [pause] : []
  })
}

/**
 * Where each point is drawn. One step can hold the end of a process and the start of the next, and so a pause.
 * @param {View} view
 * @returns {(Range & { point: Point })[]}
 */
function piecesOf ({ timeline, selected }) {
  return spansOf(timeline).flatMap(({ from, to }, index) => {
    const inside = (selected?.pauses ?? []).filter((pause) => pause.from < to && pause.to > from)
    const [starts, ends] = [[from, ...inside.map((pause) => pause.to)], [...inside.map((pause) => pause.from), to]]
    return starts.map((start, at) => ({ from: start, to: ends[at], point: timeline[index] })).filter((piece) => piece.from <= piece.to)
  })
}

/**
 * A hang that never ended is in no point, and must be on the axis all the same.
 * @param {View} view
 * @returns {Stretch[]}
 */
function stretchesOf (view) {
  const open = view.hangs.filter(({ ended }) => !ended).map(({ startedAt, blockedMs }) => ({ from: startedAt, to: startedAt + blockedMs }))
  /** @type {Stretch[]} */
  const found = []
  for (const { from, to } of [...piecesOf(view), ...open].sort((a, b) => a.from - b.from)) {
    const last = found.at(-1)
    if (last && from <= last.to + LEAST_PAUSE_MS) last.to = Math.max(last.to, to)
    else found.push({ x: 0, from, to: Math.max(to, from + 1) })
  }
  const recordedMs = found.reduce((sum, { from, to }) => sum + to - from, 0)
  const breakMs = recordedMs * Math.min(BREAK_SHARE, ALL_BREAKS_SHARE / (found.length - 1))
  found.slice(1).forEach((stretch, index) => {
    const last = found[index]
    stretch.x = last.x + (last.to - last.from + Math.min(stretch.from - last.to, breakMs)) / 1000
  })
  return found
}

/**
 * For an axis that is as long as the recorded time.
 * @param {View} view
 */
function stretchesWithoutPauses (view) {
  const stretches = stretchesOf({ ...view, hangs: [] })
  stretches.slice(1).forEach((stretch, index) => { stretch.x = endOf(stretches[index]) })
  return stretches
}

/** @type {(stretch: Stretch) => number} */
const endOf = ({ x, from, to }) => x + (to - from) / 1000

/**
 * An instant that was not recorded goes to the edge of a stretch.
 * @param {Stretch[]} stretches
 * @param {number} epochMs
 */
function placeOf (stretches, epochMs) {
  const { x, from, to } = stretches.filter((stretch) => stretch.from <= epochMs).at(-1) ?? stretches[0]
  return x + (Math.min(Math.max(epochMs, from), to) - from) / 1000
}

/**
 * @param {Stretch[]} stretches
 * @param {number} place
 */
function instantAt (stretches, place) {
  const { x, from } = stretches.filter((stretch) => stretch.x <= place).at(-1) ?? stretches[0]
  return from + (place - x) * 1000
}

/**
 * @param {View} view
 * @param {Stretch[]} stretches
 * @param {Reading[]} readings
 * @returns {import('./chart').Track}
 */
function trackOverTime (view, stretches, readings) {
  const spans = piecesOf(view)
  return {
    x: spans.map(({ from }) => placeOf(stretches, from)),
    until: spans.map(({ to }) => placeOf(stretches, to)),
    places: spans.map(period),
    lines: readings.map(({ value, ...look }) => ({ ...look, values: spans.map(({ point }) => value(point)) })),
  }
}

module.exports = { spansOf, pausesIn, stretchesOf, stretchesWithoutPauses, endOf, placeOf, instantAt, trackOverTime }
