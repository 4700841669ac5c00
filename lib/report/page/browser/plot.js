'use strict'

// Draws one chart with uPlot.

const uPlot = require('uplot')
const { endOf } = require('../timeline')
const { axes } = require('./axes')
const { drawBackdrop } = require('./backdrop')
const { themed } = require('./dom')

/**
 * @typedef {import('../chart').Chart} Chart
 * @typedef {import('../chart').Line} Line
 * @typedef {import('../chart').Track} Track
 */

/** Less is a tap, which reads out the values. */
const LEAST_FINGER_PIXELS = 12
/** uPlot's `JoinNullMode.Expand`. Without it, a gap in one line ends at the next point of any other. */
const WIDEN_GAPS = 2

/**
 * Each line becomes the sum up to itself. The highest comes first, so that the others are painted over it.
 * @param {Line[]} lines
 */
function stacked (lines) {
  /** @type {Line[]} */
  const sums = []
  for (const line of lines) {
    const values = line.values.map((value, index) => value === null ? null : value + (sums[0]?.values[index] ?? 0))
    sums.unshift({ ...line, values })
  }
  return sums
}

/**
 * A value over time is level from its start to its end: a slope to the next would show lag where there was none.
 * @param {Track} track
 * @returns {import('uplot').AlignedData}
 */
function columnsOf ({ x, until, lines }) {
  if (!until) return [x, ...lines.map(({ values }) => values)]
  /** @type {[x: number, index: number][]} */
  const corners = x.flatMap((from, index) => {
    const inset = (until[index] - from) / 1e4
    const level = [[from + inset, index], [until[index] - inset, index]]
    return /** @type {[number, number][]} */ (x[index + 1] > until[index] ? [...level, [until[index], -1]] : level)
  })
  return [corners.map(([at]) => at), ...lines.map(({ values }) => corners.map(([, index]) => values[index] ?? null))]
}

/**
 * @param {Chart} chart
 * @param {Line} line
 * @returns {import('uplot').Series}
 */
function series (chart, { color, dashed, values }) {
  const points = { show: false }
  if (chart.stacked) return { points, fill: themed(color), width: 0 }
  const dash = dashed ? [5 * devicePixelRatio, 3 * devicePixelRatio] : []
  return { points, stroke: themed(color), width: values.length > 300 ? 1 : 2, dash }
}

/**
 * uPlot follows only the mouse. A drag up or down is left to the browser, which cancels the pointer and scrolls.
 * @param {import('uplot')} plot
 */
function followFinger (plot) {
  const { over } = plot
  /** @type {(event: PointerEvent) => number} */
  const placeOf = ({ clientX }) => Math.min(Math.max(clientX - over.getBoundingClientRect().left, 0), over.clientWidth)
  /** @type {number | null} */
  let start = null
  /** @param {PointerEvent} event */
  function follow (event) {
    if (start === null || !event.isPrimary) return
    const width = event.type === 'pointercancel' ? 0 : Math.abs(placeOf(event) - start)
    const band = { left: Math.min(start, placeOf(event)), width: width < LEAST_FINGER_PIXELS ? 0 : width, top: 0, height: over.clientHeight }
    plot.setSelect(band, event.type === 'pointerup')
    if (event.type !== 'pointermove') start = null
  }
  over.addEventListener('pointerdown', (event) => { start = event.pointerType === 'touch' && event.isPrimary ? placeOf(event) : null })
  for (const type of /** @type {const} */ (['pointermove', 'pointerup', 'pointercancel'])) over.addEventListener(type, follow)
}

/**
 * @param {Chart} chart
 * @param {HTMLElement} frame
 * @param {{ onCursor: (plot: import('uplot')) => void, onDrag?: (from: number, to: number) => void }} handlers
 */
function drawPlot (chart, frame, { onCursor, onDrag }) {
  const tracks = chart.tracks.map((track) => ({ ...track, lines: chart.stacked ? stacked(track.lines) : track.lines }))
  const last = chart.stretches?.at(-1)
  /** @type {import('uplot').Range.Function} */
  function fromZero (_plot, _least, most) {
    const top = Math.max(chart.yReaches, most) * 1.08
    return [0, chart.stacked ? Math.min(top, 100) : top]
  }
  /** @param {import('uplot')} plot */
  function dragged (plot) {
    const { left, width } = plot.select
    // uPlot is still handling the mouse, and the new selection will destroy it.
    if (width > 0) setTimeout(() => onDrag?.(plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x')))
  }
  const gaps = tracks.map(({ lines }) => Array(lines.length + 1).fill(WIDEN_GAPS))
  const plot = new uPlot({
    width: frame.clientWidth,
    height: frame.clientHeight,
    padding: [8, 32, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: Boolean(onDrag), setScale: false, dist: 4 }, points: { show: false } },
    scales: { x: { time: false, ...last && { range: [0, endOf(last)] } }, y: { range: fromZero } },
    axes: axes(chart),
    series: [{}, ...tracks.flatMap(({ lines }) => lines.map((line) => series(chart, line)))],
    hooks: { setCursor: [onCursor], setSelect: [dragged], drawAxes: [(plot) => drawBackdrop(chart, plot)] },
  }, uPlot.join(tracks.map(columnsOf), gaps), frame)
  if (onDrag) followFinger(plot)
  return plot
}

module.exports = { drawPlot }
