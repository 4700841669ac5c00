'use strict'

// The kinds of chart, for one report or for two overlaid.

const { marksOf } = require('./marks')
const { figure } = require('./parts')
const { stretchesOf, stretchesWithoutPauses, trackOverTime } = require('./timeline')

/**
 * @typedef {import('./view').View} Report
 * @typedef {import('./chart').Look} Look
 * @typedef {Look & { report: Report }} Side
 * @typedef {Omit<import('./chart').Chart, 'x' | 'tracks'>} Scale
 */

/** @type {Scale} */
const MILLISECONDS = { yLabel: 'Milliseconds', unit: ' ms', yReaches: 1 }
/** @type {Scale} */
const PER_SECOND = { yLabel: 'Per second and thread', unit: '/s', yReaches: 1 }

/**
 * @param {string} title
 * @param {Scale} scale
 * @param {Report} report
 * @param {import('./timeline').Reading[]} readings
 * @param {{ x?: 'clock' | 'recorded', marked?: boolean }} [options]
 */
function overTime (title, scale, report, readings, { x = 'clock', marked = false } = {}) {
  const stretches = x === 'clock' ? stretchesOf(report) : stretchesWithoutPauses(report)
  const tracks = [trackOverTime(report, stretches, readings)]
  return figure(title, { ...scale, x, tracks, ...x === 'clock' && { stretches }, ...marked && { marks: marksOf(report, stretches) } })
}

/**
 * Each side begins at zero on the time axis.
 * @param {string} title
 * @param {Scale} scale
 * @param {Side[]} sides
 * @param {import('./timeline').Reading['value']} value
 */
function overlaid (title, scale, sides, value) {
  const tracks = sides.map(({ report, ...look }) => trackOverTime(report, stretchesWithoutPauses(report), [{ ...look, value }]))
  return figure(title, { ...scale, x: 'recorded', tracks })
}

/**
 * @param {string} title
 * @param {number[]} quantiles
 * @param {(Look & { values: number[] | null })[]} curves those with no values are left out
 */
function byPercentile (title, quantiles, curves) {
  const x = quantiles.map((quantile) => -Math.log10(1 - quantile))
  const decimals = (/** @type {number} */ nines) => Math.max(0, Math.ceil(nines - 1e-9) - 1)
  const places = quantiles.map((quantile, index) => `p${Number((quantile * 100).toFixed(decimals(x[index])))}`)
  const lines = curves.flatMap(({ values, ...look }) => values ? [{ ...look, values }] : [])
  return figure(title, { ...MILLISECONDS, x: 'nines', tracks: [{ x, places, lines }] })
}

/**
 * A distribution with no samples is all zeros, which must not be drawn as if that were their duration.
 * @param {Report} report
 */
function sampledCurves ({ curves, figures }) {
  return {
    tasksMs: figures.tasks?.count ? curves.tasksMs : null,
    drainsMs: figures.microtasks?.drains.count ? curves.drainsMs : null,
  }
}

module.exports = { MILLISECONDS, PER_SECOND, overTime, overlaid, byPercentile, sampledCurves }
