'use strict'

// Gives a figure its chart, with a legend, a read-out and keys.

const { number, printable } = require('../../../wording/format')
const { instantAt } = require('../timeline')
const { element, onNewLook } = require('./dom')
const { drawPlot } = require('./plot')

/**
 * @typedef {import('../chart').Chart} Chart
 * @typedef {import('../chart').Line} Line
 * @typedef {import('../chart').Track} Track
 * @typedef {{ to: (range: import('../view').Range) => void, out: () => void }} Zoom
 */

const MOST_MARKS_READ = 3
const MARK_REACH_PIXELS = 4
/** A long stride crosses a chart in this many, and a key zooms to one on each side of the cursor. */
const STRIDES = 10

/**
 * @param {Chart} chart
 * @param {Line} line
 */
function swatch (chart, line) {
  return element('span', `swatch ${line.color} ${chart.stacked ? '' : line.dashed ? 'dashed' : 'solid'}`)
}

/** @type {(track: Track, index: number) => number} */
const middleOf = ({ x, until = x }, index) => (x[index] + until[index]) / 2

/**
 * The point that is drawn at `at`, or -1.
 * @param {Track} track
 * @param {number} at
 */
function pointAt ({ x, until }, at) {
  if (until) return x.findIndex((from, index) => from <= at && at <= until[index])
  const distances = x.map((each) => Math.abs(each - at))
  return distances.indexOf(Math.min(...distances))
}

/**
 * @param {Chart} chart
 * @param {number} at
 * @param {import('../view').Range} reach the part of the axis whose marks are read out
 */
function readings (chart, at, reach) {
  const values = chart.tracks.flatMap((track) => {
    const index = pointAt(track, at)
    const rows = track.lines.flatMap((line) => {
      const value = line.values[index] ?? null
      return value === null ? [] : element('div', 'row', swatch(chart, line), `${line.label} `, element('b', '', number(value) + chart.unit))
    })
    return rows.length > 0 ? [element('div', 'muted', track.places[index]), ...rows] : []
  })
  const marks = (chart.marks ?? []).filter(({ x, until }) => x <= reach.to && until >= reach.from).slice(0, MOST_MARKS_READ)
  return [...values, ...marks.map(({ kind, text }) => element('div', 'mark', element('span', `swatch ${kind}`), printable(text)))]
}

/**
 * The point that a key moves to, if it is one that moves.
 * @param {KeyboardEvent} event
 * @param {number} now
 * @param {number} count
 */
function movedTo ({ key, shiftKey }, now, count) {
  const stride = Math.ceil(count / STRIDES)
  const step = shiftKey ? stride : 1
  const next = { ArrowLeft: now - step, ArrowRight: now + step, PageUp: now - stride, PageDown: now + stride, Home: 0, End: count }[key]
  return next === undefined ? null : Math.min(Math.max(next, 0), count - 1)
}

/**
 * @param {HTMLElement} figure
 * @param {AbortSignal} signal for when the figure goes
 * @param {Zoom} [zoom]
 */
function mountChart (figure, signal, zoom) {
  /** @type {Chart} */
  const chart = JSON.parse(String(figure.dataset.chart))
  const { stretches } = chart
  const lines = chart.tracks.flatMap((track) => track.lines)
  const shown = new Set(lines)
  const longest = chart.tracks.reduce((a, b) => middleOf(b, b.x.length - 1) > middleOf(a, a.x.length - 1) ? b : a)
  const readout = Object.assign(element('div', 'readout'), { role: 'status' })
  const frame = Object.assign(element('div', 'plot'), { tabIndex: 0, role: 'application' })
  /** @type {((from: number, to: number) => void) | undefined} */
  const onDrag = zoom && stretches && ((from, to) => zoom.to({ from: instantAt(stretches, from), to: instantAt(stretches, to) }))
  frame.ariaLabel = `${figure.querySelector('figcaption')?.textContent}. The arrow keys, Page Up, Page Down, Home and End ` +
    `read out its values.${onDrag ? ' Plus and minus zoom.' : ''}`
  /** The point that the keys are on. There can be several to a pixel, so the cursor's place does not tell. */
  let keyed = -1

  const visible = () => ({ ...chart, tracks: chart.tracks.map((track) => ({ ...track, lines: track.lines.filter((line) => shown.has(line)) })) })

  /** @param {import('uplot')} plot */
  function onCursor (plot) {
    const { left = -1 } = plot.cursor
    const at = keyed < 0 ? plot.posToVal(left, 'x') : middleOf(longest, keyed)
    const reach = keyed < 0
      ? { from: plot.posToVal(left - MARK_REACH_PIXELS, 'x'), to: plot.posToVal(left + MARK_REACH_PIXELS, 'x') }
      : { from: longest.x[keyed], to: longest.until?.[keyed] ?? at }
    readout.replaceChildren(...left < 0 ? [] : readings(visible(), at, reach))
    readout.classList.toggle('left', left > plot.over.clientWidth / 2)
  }

  function redraw () {
    drawn.destroy()
    drawn = drawPlot(visible(), frame, { onCursor, onDrag })
  }

  /** @param {Line} line */
  function toggle (line) {
    const button = Object.assign(element('button', '', swatch(chart, line), line.label), { ariaPressed: 'true' })
    button.addEventListener('click', () => {
      if (!shown.has(line)) shown.add(line)
      else if (shown.size > 1) shown.delete(line)
      button.ariaPressed = String(shown.has(line))
      redraw()
    })
    return button
  }

  /** @param {KeyboardEvent} event */
  function onKey (event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return
    const count = longest.x.length
    const next = movedTo(event, keyed, count)
    if (next !== null) {
      event.preventDefault()
      keyed = next
      drawn.setCursor({ left: Math.max(0, drawn.valToPos(middleOf(longest, keyed), 'x')), top: 0 })
    } else if (onDrag && ['+', '=', 'Enter'].includes(event.key)) {
      const [at, stride] = [keyed < 0 ? count >> 1 : keyed, Math.floor(count / STRIDES)]
      onDrag(middleOf(longest, Math.max(at - stride, 0)), middleOf(longest, Math.min(at + stride, count - 1)) + 1e-3)
    } else if (onDrag && event.key === '-') {
      zoom?.out()
    }
  }

  const kinds = [...new Set(chart.marks?.map(({ kind }) => kind))].map((kind) => element('span', '', element('span', `swatch ${kind}`), kind))
  figure.append(element('div', 'legend', ...lines.length > 1 ? lines.map(toggle) : [], ...kinds), element('div', 'drawing', frame, readout))
  let drawn = drawPlot(chart, frame, { onCursor, onDrag })
  frame.addEventListener('keydown', onKey)
  frame.addEventListener('pointermove', () => { keyed = -1 })
  frame.addEventListener('blur', () => signal.aborted || drawn.setCursor({ left: -10, top: -10 }))
  onNewLook(frame, signal, redraw)
  signal.addEventListener('abort', () => drawn.destroy())
}

module.exports = { mountChart }
