// Runs in the page, after uPlot: draws each figure's chart, with a legend and a read-out.

/**
 * @typedef {import('../chart.js').Chart} Chart
 * @typedef {import('../chart.js').Line} Line
 * @typedef {import('uplot')} Plot
 */

const { uPlot } = /** @type {{ uPlot: typeof import('uplot') }} */ (/** @type {unknown} */ (window))

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400]
const TIME_STEPS = [
  0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30,
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 30, 90, 365, 3650].map((count) => count * DAY),
]
const PERCENTILES = [50, 90, 99, 99.9, 99.99]

const digits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 })
const tickDigits = new Intl.NumberFormat('en-US', { maximumFractionDigits: 6 })

/** @param {string} name */
function themed (name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim()
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element (tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className })
  made.append(...children)
  return made
}

/**
 * @param {Chart} chart
 * @param {Line} line
 */
function swatch (chart, line) {
  return element('span', `swatch ${line.color} ${chart.stacked ? '' : line.dashed ? 'dashed' : 'solid'}`)
}

/**
 * @param {number} seconds since the epoch
 * @param {number} step between ticks
 */
function clockTick (seconds, step) {
  const iso = new Date(Math.round(seconds * 1000)).toJSON() ?? ''
  if (step >= DAY || seconds % DAY === 0) return iso.slice(0, 10)
  return iso.slice(11, step >= MINUTE ? 16 : step >= 1 ? 19 : 23)
}

/**
 * @param {number} seconds
 * @param {number} step between ticks
 */
function recordedTick (seconds, step) {
  const [size, unit] = step >= HOUR ? [HOUR, 'h'] : step >= MINUTE ? [MINUTE, 'min'] : [1, 's']
  return `${tickDigits.format(seconds / size)} ${unit}`
}

/**
 * @param {(seconds: number, step: number) => string} tick
 * @returns {import('uplot').Axis}
 */
function timeAxis (tick) {
  return { incrs: TIME_STEPS, values: (_plot, ticks, _axis, _space, step) => ticks.map((at) => tick(at, step)) }
}

/** @type {Record<Chart['x'], import('uplot').Axis>} */
const X_AXES = {
  clock: { ...timeAxis(clockTick), label: 'Time (UTC)', space: 90 },
  recorded: { ...timeAxis(recordedTick), label: 'Recorded time, without pauses', space: 64 },
  nines: {
    label: 'Percentile',
    // A hair to the left, so that rounding cannot push the last one off the scale.
    splits: () => PERCENTILES.map((percentile) => -Math.log10(1 - percentile / 100) - 1e-9),
    values: () => PERCENTILES.map((percentile) => `p${percentile}`),
  },
}

/**
 * @param {Chart} chart
 * @returns {import('uplot').Axis[]}
 */
function axes (chart) {
  const font = `12px ${themed('sans')}`
  const shared = { font, labelFont: font, labelSize: 18, stroke: themed('muted'), ticks: { show: false } }
  const grid = { stroke: themed('grid'), width: 1 }
  return [
    { ...shared, ...X_AXES[chart.x], grid, size: 24 },
    {
      ...shared,
      grid,
      label: chart.yLabel,
      space: 36,
      values: (_plot, ticks) => ticks.map(tickDigits.format),
      size: (_plot, labels) => 16 + 8 * Math.max(2, ...(labels ?? []).map((label) => label.length)),
    },
  ]
}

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
 * @param {Chart} chart
 * @param {Line} line
 * @returns {import('uplot').Series}
 */
function series (chart, { color, dashed }) {
  const points = { show: false }
  if (chart.stacked) return { points, fill: themed(color), width: 0 }
  return { points, stroke: themed(color), width: 2, dash: dashed ? [5 * devicePixelRatio, 3 * devicePixelRatio] : [] }
}

/**
 * The values nearest to `x`, for each track that was recorded there.
 * @param {Chart} chart
 * @param {number} x
 */
function readings (chart, x) {
  return chart.tracks.filter((track) => x <= track.x[track.x.length - 1]).flatMap((track) => {
    const distances = track.x.map((at) => Math.abs(at - x))
    const index = distances.indexOf(Math.min(...distances))
    const rows = track.lines.flatMap((line) => {
      const value = line.values[index]
      if (value === null) return []
      const shown = element('b', '', digits.format(value) + chart.unit)
      return element('div', 'row', swatch(chart, line), `${line.label} `, shown)
    })
    return rows.length > 0 ? [element('div', 'muted', track.places[index]), ...rows] : []
  })
}

/**
 * @param {Chart} chart
 * @param {HTMLElement} frame
 * @param {HTMLElement} readout
 * @returns {Plot}
 */
function plot (chart, frame, readout) {
  const tracks = chart.tracks.map(({ x, lines }) => ({ x, lines: chart.stacked ? stacked(lines) : lines }))
  /** @param {Plot} drawn */
  function showReadings (drawn) {
    const { idx, left = 0 } = drawn.cursor
    readout.replaceChildren(...typeof idx === 'number' ? readings(chart, drawn.data[0][idx]) : [])
    readout.classList.toggle('left', left > drawn.over.clientWidth / 2)
  }
  /** @type {import('uplot').Range.Function} */
  function fromZero (_plot, _least, most) {
    const top = Math.max(chart.yReaches, most) * 1.08
    return [0, chart.stacked ? Math.min(top, 100) : top]
  }
  return new uPlot({
    width: frame.clientWidth,
    height: frame.clientHeight,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: { x: { time: false }, y: { range: fromZero } },
    axes: axes(chart),
    series: [{}, ...tracks.flatMap(({ lines }) => lines.map((line) => series(chart, line)))],
    hooks: { setCursor: [showReadings] },
  }, uPlot.join(tracks.map(({ x, lines }) => [x, ...lines.map(({ values }) => values)])), frame)
}

/**
 * @param {Plot} drawn
 * @param {KeyboardEvent} event
 */
function moveCursor (drawn, event) {
  const [x] = drawn.data
  const now = drawn.cursor.idx ?? -1
  const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: x.length - 1 }[event.key]
  if (next === undefined) return
  event.preventDefault()
  const at = x[Math.min(Math.max(next, 0), x.length - 1)]
  drawn.setCursor({ left: Math.max(0, drawn.valToPos(at, 'x')), top: 0 })
}

/** @param {HTMLElement} figure */
function mount (figure) {
  /** @type {Chart} */
  const chart = JSON.parse(String(figure.dataset.chart))
  const lines = chart.tracks.flatMap((track) => track.lines)
  const shown = new Set(lines)
  const readout = Object.assign(element('div', 'readout'), { role: 'status' })
  const frame = Object.assign(element('div', 'plot', readout), { tabIndex: 0, role: 'application' })
  frame.ariaLabel = `${figure.querySelector('figcaption')?.textContent}. The arrow keys read out its values.`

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

  function draw () {
    const tracks = chart.tracks.map((track) => ({ ...track, lines: track.lines.filter((line) => shown.has(line)) }))
    return plot({ ...chart, tracks }, frame, readout)
  }

  function redraw () {
    drawn.destroy()
    drawn = draw()
  }

  figure.append(element('div', 'legend', ...lines.length > 1 ? lines.map(toggle) : []), frame)
  let drawn = draw()
  frame.addEventListener('keydown', (event) => moveCursor(drawn, event))
  frame.addEventListener('blur', () => drawn.setCursor({ left: -10, top: -10 }))
  new ResizeObserver(() => drawn.setSize({ width: frame.clientWidth, height: frame.clientHeight })).observe(frame)
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', redraw)
}

document.querySelectorAll('figure').forEach(mount)
