'use strict'

// Where the loop's time went, by phase.

const { overTime } = require('../charts')
const { duration, number, percent } = require('../../../wording/format')
const { html } = require('../html')
const { columns, measured, section, table } = require('../parts')
const { durationIfKept, summed } = require('../words')

/**
 * @typedef {import('../view').View} Report
 * @typedef {import('loopscope').Phase} Phase
 */

/** @type {Phase[]} */
const PHASES = ['timers', 'pending', 'idlePrepare', 'poll', 'check', 'close']
const MEANING = 'The share of time that the loop was busy in each phase. For the rest it was waiting for events.'

/**
 * Without the six markers, all but poll is booked under check.
 * @param {Report} report
 * @returns {Phase[]}
 */
function measuredPhases (report) {
  return report.features.sixPhases ? PHASES : ['poll', 'check']
}

/**
 * @param {Report} report
 * @param {Phase} phase
 */
function phaseName (report, phase) {
  return report.features.sixPhases || phase === 'poll' ? phase : 'all but poll'
}

/**
 * @param {string} title
 * @param {Report} report
 * @param {number} [busiest] a share of time that the axis must reach
 * @param {'recorded'} [axis]
 */
function stackedPhases (title, report, busiest = 0, axis) {
  /** @type {import('../timeline').Reading[]} */
  const readings = measuredPhases(report).map((phase) => {
    return { label: phaseName(report, phase), color: phase, value: (point) => point.phaseShares[phase] * 100 }
  })
  const scale = { yLabel: '% of time', unit: '%', yReaches: Math.max(10, busiest * 100), stacked: true }
  return overTime(title, scale, report, readings, { x: axis })
}

/** @param {Report} report */
function phases (report) {
  const { figures } = report
  const rows = measuredPhases(report).map((phase) => {
    const { totalMs, p99Ms, maxMs, tasks } = figures.phases[phase]
    const name = html`<span class="swatch ${phase}"></span>${phaseName(report, phase)}`
    const share = percent(totalMs / Math.max(figures.elapsedMs, 1e-6))
    return [name, share, duration(totalMs), durationIfKept(p99Ms), duration(maxMs), measured(tasks, number)]
  })
  const headings = ['Phase', 'Share of time', `Total${summed(report)}`, 'p99 of an iteration', 'Longest', 'Tasks']
  return section('Phases', MEANING, stackedPhases('Busy time by phase', report), table('Phases', headings, rows))
}

/** @param {import('../charts').Side[]} sides */
function comparedPhases (sides) {
  const points = sides.flatMap(({ report }) => report.timeline)
  const busiest = Math.max(...points.map(({ phaseShares }) => Object.values(phaseShares).reduce((a, b) => a + b)))
  const charts = sides.map(({ label, report }) => stackedPhases(label, report, busiest, 'recorded'))
  return section('Phases', MEANING, columns(charts))
}

module.exports = { phases, comparedPhases, phaseName }
