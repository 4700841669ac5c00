'use strict'

// A chart's axes.

const { instantAt } = require('../timeline')
const { themed } = require('./dom')

/**
 * @typedef {import('../chart').Chart} Chart
 * @typedef {import('uplot').Axis} Axis
 */

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400]
const TIME_STEPS = [
  0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30,
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 30, 90, 365, 3650, 365_000].map((count) => count * DAY),
]
const PERCENTILES = [50, 90, 99, 99.9, 99.99]
const CLOCK_TICK_PIXELS = 80

const tickDigits = new Intl.NumberFormat('en-US', { maximumFractionDigits: 6 })

/**
 * Each stretch has round times of its own, or at least its start. The date stands under the first tick of each day.
 * @param {import('../chart').Stretch[]} stretches
 * @returns {Axis}
 */
function clockAxis (stretches) {
  return {
    label: 'Time (UTC)',
    size: 40,
    space: CLOCK_TICK_PIXELS,
    incrs: TIME_STEPS,
    splits (_plot, _axis, _least, _most, step, pixels) {
      const stepMs = step * 1000
      const ticks = stretches.flatMap(({ x, from, to }) => {
        const first = Math.ceil(from / stepMs)
        const round = Array.from({ length: Math.floor(to / stepMs) - first + 1 }, (_, index) => x + ((first + index) * stepMs - from) / 1000)
        return round.length > 0 ? round : [x]
      })
      let last = -Infinity
      return ticks.filter((tick) => {
        const hasRoom = (tick - last) / step * pixels >= CLOCK_TICK_PIXELS - 1
        if (hasRoom) last = tick
        return hasRoom
      })
    },
    values (_plot, ticks, _axis, _space, step) {
      const instants = ticks.map((tick) => new Date(Math.round(instantAt(stretches, tick))).toJSON() ?? '')
      return instants.map((iso, index) => {
        const [date, time] = [iso.slice(0, 10), iso.slice(11, step >= MINUTE ? 16 : step >= 1 ? 19 : step >= 0.1 ? 21 : 23)]
        return instants[index - 1]?.startsWith(date) ? time : `${time}\n${date}`
      })
    },
  }
}

/** @type {Axis} */
const RECORDED = {
  label: 'Recorded time, without pauses',
  space: 64,
  incrs: TIME_STEPS,
  values (_plot, ticks, _axis, _space, step) {
    const [size, unit] = step >= HOUR ? [HOUR, 'h'] : step >= MINUTE ? [MINUTE, 'min'] : [1, 's']
    return ticks.map((seconds) => `${tickDigits.format(seconds / size)} ${unit}`)
  },
}

/** @type {Axis} */
const NINES = {
  label: 'Percentile',
  // A hair to the left, so that rounding cannot push the last one off the scale.
  splits: () => PERCENTILES.map((percentile) => -Math.log10(1 - percentile / 100) - 1e-9),
  values: () => PERCENTILES.map((percentile) => `p${percentile}`),
}

/**
 * @param {Chart} chart
 * @returns {Axis[]}
 */
function axes (chart) {
  const font = `12px ${themed('sans')}`
  const grid = { stroke: themed('grid'), width: 1 }
  const shared = { font, labelFont: font, labelSize: 18, stroke: themed('muted'), ticks: { show: false }, grid }
  return [
    { ...shared, size: 24, ...chart.stretches ? clockAxis(chart.stretches) : chart.x === 'nines' ? NINES : RECORDED },
    {
      ...shared,
      label: chart.yLabel,
      space: 36,
      values: (_plot, ticks) => ticks.map(tickDigits.format),
      size: (_plot, labels) => 16 + 8 * Math.max(2, ...(labels ?? []).map((label) => label.length)),
    },
  ]
}

module.exports = { axes }
