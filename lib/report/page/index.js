'use strict'

// The HTML report: one file that needs no network. Text and tables are made here; the browser only draws charts.

const { wholePage } = require('./document')
const { capitalized } = require('../../wording/format')
const { folded, notice, section } = require('./parts')
const { comparedDrains, drains } = require('./sections/drains')
const { blockers, hotspots, newBlockers, stalls } = require('./sections/incidents')
const { comparedLag, comparedTraffic, lag } = require('./sections/lag')
const { comparedMasthead, durations, headline, masthead, recordings, shortcomings } = require('./sections/overview')
const { comparedPhases, phases } = require('./sections/phases')
const { routes, threadPool } = require('./sections/requests')
const { changes, verdict } = require('./sections/verdict')

/**
 * @param {import('../../native/analysis').Report} report
 * @returns {string}
 */
function reportPage (report) {
  return wholePage('Event loop report', [
    masthead(report),
    headline(report),
    notice('Notes', [...report.notes, ...shortcomings(report)]),
    lag(report),
    phases(report),
    routes(report),
    threadPool(report),
    blockers(report),
    stalls(report),
    hotspots(report),
    drains(report),
    durations(report),
    recordings([{ label: 'Value', report }]),
  ])
}

/** @param {import('./charts').Side} side */
function inDetail ({ label, report }) {
  const parts = { routes, 'thread pool': threadPool, blockers, stalls, hotspots, durations }
  const content = Object.entries(parts).map(([name, part]) => part(report, `${label}: ${name}`))
  return folded(`${label}: routes, thread pool, blockers, stalls, hotspots and durations`, content)
}

/**
 * @param {import('../../native/analysis').Compared} compared
 * @returns {string}
 */
function comparisonPage (compared) {
  const { comparison, before, after } = compared
  const sides = [
    { label: 'Before', color: 'first', dashed: true, report: before },
    { label: 'After', color: 'second', report: after },
  ]
  const missing = sides.flatMap(({ label, report }) => shortcomings(report).map((sentence) => `${label}: ${sentence}`))
  return wholePage(capitalized(comparison.verdict), [
    comparedMasthead(sides),
    verdict(comparison),
    notice('Warnings', [...comparison.warnings, ...missing]),
    comparedLag(sides),
    newBlockers(compared),
    changes(comparison),
    comparedPhases(sides),
    comparedDrains(sides),
    comparedTraffic(sides),
    section('In detail', 'Each side by itself.', sides.map(inDetail)),
    recordings(sides),
  ])
}

module.exports = { reportPage, comparisonPage }
