'use strict'

// The HTML report: one file that needs no network. Its text and tables are readable without its script.

const { capitalized } = require('../../wording/format')
const { reportContent } = require('./content')
const { wholePage } = require('./document')
const { html } = require('./html')
const { folded, notice, section } = require('./parts')
const { commonDirectory } = require('./paths')
const { comparedDrains } = require('./sections/drains')
const { comparedFlame, flameUnits } = require('./sections/flame')
const { blockers, hotspots, newBlockers } = require('./sections/functions')
const { comparedLag, comparedTraffic } = require('./sections/lag')
const { comparedMasthead, durations, masthead, recordings, shortcomings } = require('./sections/overview')
const { comparedPhases } = require('./sections/phases')
const { outcomes, routes, threadPool } = require('./sections/requests')
const { hangs, stalls } = require('./sections/stalls')
const { changes, verdict } = require('./sections/verdict')

/**
 * @param {import('../../native/analysis').Report} report
 * @returns {string}
 */
function reportPage (report) {
  const content = html`<div id="content">${reportContent(report)}</div>`
  return wholePage('Event loop report', [masthead(report), content, recordings([{ label: 'Value', report }])], { report })
}

/** @param {import('../../native/analysis').Report[]} reports */
function flameData (reports) {
  const { unit, counts } = flameUnits(reports.map(({ figures }) => figures))
  const sides = reports.flatMap((report, side) => {
    const { profile, figures: { elapsedMs, waitMs } } = report
    return profile ? [{ profile, divisor: counts[side], directory: commonDirectory(report), load: { elapsedMs, waitMs } }] : []
  })
  return { sides, unit }
}

/** @param {import('./charts').Side} side */
function inDetail ({ label, report }) {
  const parts = { routes, outcomes, 'thread pool': threadPool, hangs, stalls, blockers, hotspots, durations }
  const content = Object.entries(parts).map(([name, part]) => part(report, `${label}: ${name}`))
  return folded(`${label}: routes, thread pool, stalls, blockers, hotspots and durations`, content)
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
    comparedFlame(compared),
    comparedPhases(sides),
    comparedDrains(sides),
    comparedTraffic(sides),
    section('In detail', 'Each side by itself.', sides.map(inDetail)),
    recordings(sides),
  ], { flame: flameData([before, after]) })
}

/**
 * For sides that have no recordings to draw.
 * @param {import('../../native/analysis').Comparison} comparison
 * @returns {string}
 */
function verdictPage (comparison) {
  const content = [verdict(comparison), notice('Warnings', comparison.warnings), changes(comparison)]
  return wholePage(capitalized(comparison.verdict), content, {})
}

module.exports = { reportPage, comparisonPage, verdictPage }
