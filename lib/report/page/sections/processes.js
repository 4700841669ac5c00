'use strict'

// A row for each process and thread.

const { counted, duration, number, percent } = require('../../../wording/format')
const { html } = require('../html')
const { coverage, folded, section, table } = require('../parts')
const { milliseconds } = require('../words')

const MOST_UNFOLDED = 10
const HEADINGS = ['Process', 'Lag p99', 'Longest block', 'Stalls', 'Utilization', 'Requests begun', 'Pool wait p99', 'Recorded']

/** @param {import('../view').ThreadRow} row */
function cells ({ thread, name, figures: { lag, stalls, utilization, requests, threadPool, elapsedMs } }) {
  return [
    html`<button class="link" data-thread="${thread}">${name}</button>`,
    milliseconds(lag.p99Ms),
    milliseconds(lag.maxMs),
    number(stalls.count),
    percent(utilization),
    number(requests),
    threadPool ? milliseconds(threadPool.wait.p99Ms) : '-',
    duration(elapsedMs),
  ]
}

/** @param {import('../view').View} view */
function processes (view) {
  const rows = [...view.selected?.threads ?? []].sort((a, b) => b.figures.lag.p99Ms - a.figures.lag.p99Ms).map(cells)
  const rest = rows.slice(MOST_UNFOLDED)
  const unlisted = view.runs === 0 || (!view.selected?.isPart && view.runs > rows.length)
  const meaning = `Each thread by itself, the most lag first. Percentiles are within about 3%.${unlisted ? ' Not every thread is listed.' : ''}`
  return rows.length > 0 && section('Processes', meaning, coverage(view, 'threads', [
    table('Processes', HEADINGS, rows.slice(0, MOST_UNFOLDED)),
    rest.length > 0 && folded(counted(rest.length, 'more thread'), table('More processes', HEADINGS, rest)),
  ]))
}

module.exports = { processes }
