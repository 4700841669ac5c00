'use strict'

// What was recorded, and its figures as a whole.

const { counted, duration, instant, number, percent } = require('../../../wording/format')
const { coverageText } = require('../../../wording/notes')
const { html } = require('../html')
const { measured, notMeasured, section, table, tiles } = require('../parts')
const { commonDirectory } = require('../paths')
const { durationIfKept, period, stallThreshold, summed } = require('../words')

/**
 * @typedef {import('../view').View} Report
 * @typedef {import('loopscope').Summary} Summary
 * @typedef {import('../html').Content} Content
 */

const MOST_HOSTS = 3

/** @param {Report} report */
function labels (report) {
  const hosts = report.hosts.map(({ host }) => host)
  const named = hosts.length > MOST_HOSTS ? [...hosts.slice(0, MOST_HOSTS), `and ${number(hosts.length - MOST_HOSTS)} more`] : hosts
  return Object.entries({ ...hosts.length > 0 && { host: named }, ...report.labels }).map(([name, values]) => {
    return html`<span class="label"><bdi>${name}</bdi> <b><bdi>${values.join(', ')}</bdi></b></span> `
  })
}

/** @param {Report} report */
function extent (report) {
  return `${duration(report.figures.elapsedMs)} recorded${summed(report)}`
}

/** @type {(report: Report) => number} */
const clockMs = ({ figures }) => figures.to - figures.from

/** @param {Report} report */
function masthead (report) {
  return html`<header class="masthead"><p class="brand">loopscope</p><h1>Event loop report</h1>
<p>${labels(report)} ${period(report.figures)} UTC (${duration(clockMs(report))} on the clock); ${extent(report)}</p></header>`
}

/** @param {import('../charts').Side[]} sides */
function comparedMasthead (sides) {
  const described = sides.map(({ label, color, report }) => {
    return html`<p><b><span class="swatch ${color}"></span>${label}</b> ${labels(report)}
<span class="extent">${extent(report)}</span></p>`
  })
  return html`<header class="masthead compared"><p class="brand">loopscope</p>${described}</header>`
}

/** @param {Report} report */
function headline (report) {
  const leading = report.roles?.serving ?? report
  const { lag, utilization, iterations, microtasks, requests, cpuMs, starvedMs } = leading.figures
  const { stalls } = report.figures
  const storms = microtasks?.storms ?? null
  return tiles([
    ['Lag p99', duration(lag.p99Ms), `p50 ${duration(lag.p50Ms)}`],
    ['Longest block', duration(lag.maxMs), `of ${counted(iterations, 'iteration')}`],
    ['Utilization', percent(utilization), `${counted(requests, 'request')} begun`],
    ['CPU time', measured(cpuMs, duration), starvedMs !== null && `${duration(starvedMs)} starved${summed(leading)}`],
    ['Stalls', number(stalls.count), `${duration(stalls.totalMs)} in all${summed(report)}`],
    ['Large drains', measured(microtasks?.largeDrains, number), storms === null ? 'of microtasks' : counted(storms, 'storm')],
  ])
}

/**
 * @param {Report} report
 * @returns {[string, (Summary & { count?: number, totalMs?: number }) | null | undefined][]}
 */
function distributions ({ figures: { lag, busy, tasks, microtasks, nextTick, gc } }) {
  return [
    ['Lag', lag],
    ['Busy part of an iteration', busy],
    ['Task', tasks],
    ['Microtask drain', microtasks?.drains],
    ['nextTick drain', nextTick],
    ['GC, minor', gc?.minor],
    ['GC, major', gc?.major],
    ['GC, incremental', gc?.incremental],
    ['GC, weak callbacks', gc?.weakcb],
  ]
}

/**
 * @param {Report} report
 * @param {string} [title]
 */
function durations (report, title = 'Durations') {
  const headings = ['What', 'Count', `Total${summed(report)}`, 'Mean', 'p50', 'p90', 'p99', 'p99.9', 'Longest']
  const rows = distributions(report).map(([name, found]) => {
    const blanks = headings.slice(2).map(() => '')
    if (!found) return [name, notMeasured, ...blanks]
    if (found.count === 0) return [name, '0', ...blanks]
    const { count, totalMs, meanMs, p50Ms, p90Ms, p99Ms, p999Ms, maxMs } = found
    const sums = count === undefined || totalMs === undefined ? ['', ''] : [number(count), duration(totalMs)]
    return [name, ...sums, ...[meanMs, p50Ms, p90Ms, p99Ms, p999Ms, maxMs].map(durationIfKept)]
  })
  const scope = report.selected?.isPart ? 'The page has most percentiles only for the whole recording.' : 'Over all that was recorded.'
  const meaning = [scope, 'Lag is weighted by time.', coverageText(report.figures)].filter(Boolean).join(' ')
  return section(title, meaning, table(title, headings, rows))
}

/** @type {[string, (report: Report) => Content][]} */
const FACTS = [
  ['From', ({ figures }) => instant(figures.from)],
  ['To', ({ figures }) => instant(figures.to)],
  ['Time on the clock', (report) => duration(clockMs(report))],
  ['Time summed over threads', ({ figures }) => duration(figures.elapsedMs)],
  ['Threads', ({ runs }) => number(runs)],
  ['Intervals', ({ intervals }) => number(intervals)],
  ['HTTP requests begun', ({ figures }) => number(figures.requests)],
  ['Utilization', ({ figures }) => percent(figures.utilization)],
  ['Longest start-up before the loop began, in no other figure', ({ figures }) => duration(figures.startupMs)],
  ['Stalls count from', stallThreshold],
  ['Node', ({ nodeVersions }) => nodeVersions.join(', ')],
  ['Paths in stacks begin at', (report) => html`<code>${commonDirectory(report) || '/'}</code>`],
]

/** @param {{ label: string, report: Report }[]} sides */
function recordings (sides) {
  const rows = FACTS.map(([name, show]) => [name, ...sides.map(({ report }) => show(report))])
  const headings = ['Fact', ...sides.map(({ label }) => label)]
  return section('Recordings', 'What this page was made from.', table('Recordings', headings, rows))
}

/**
 * Sentences on what is missing from the figures, besides the reader's own notes.
 * @param {Report} report
 */
function shortcomings ({ figures: { dropped }, features }) {
  return [
    dropped > 0 && `${counted(dropped, 'sample')} missed the percentiles. Counts and totals include them.`,
    !features.sixPhases && 'Only poll was told apart from the other phases.',
  ].filter((sentence) => sentence !== false)
}

module.exports = { masthead, comparedMasthead, headline, durations, recordings, shortcomings }
