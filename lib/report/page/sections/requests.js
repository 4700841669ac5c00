'use strict'

// Where requests spend their time: routes, and the thread pool.

const { capitalized, duration, instant, number, percent } = require('../../../wording/format')
const { OUTCOME_COLUMNS, outcomeCells, requestIds } = require('../../../wording/outcomes')
const { ROUTE_COLUMNS, UNROUTED_ADVICE, rankedRoutes, routeRows, unroutedNote } = require('../../../wording/routes')
const { lookupAdvice, poolAdvice } = require('../../../wording/thread-pool')
const { html } = require('../html')
const { NOT_MEASURED, coverage, nothing, notice, section, table, tiles } = require('../parts')
const { summed } = require('../words')

/** @typedef {import('../view').View} Report */

/** @type {Record<string, string>} */
const LONGER_HEADINGS = { requests: 'Requests ended', share: 'Of all loop time' }

/**
 * @param {Report} report
 * @param {string} [title]
 */
function routes (report, title = 'Routes') {
  const { figures } = report
  const [list, note] = [rankedRoutes(figures), unroutedNote(figures)]
  const meaning = `${note ? 'Time on the loop is' : 'By their time on the loop,'} estimated from samples${summed(report)}, ` +
    'without GC and starved time. Requests and jobs count here once they have ended, and p50 and p99 are of their whole length.'
  if (list.length === 0) {
    return section(title, meaning, coverage(report, 'work', nothing(figures.routes ? 'There were no requests.' : `Routes were ${NOT_MEASURED}.`)))
  }
  const rows = routeRows(figures, list).map(([name, ...cells], rank) => {
    return [rank < list.length ? html`<code class="route">${name}</code>` : html`<span class="muted">${capitalized(name)}</span>`, ...cells]
  })
  const headings = ['route', ...ROUTE_COLUMNS].map((name) => LONGER_HEADINGS[name] ?? (/^p\d/.test(name) ? name : capitalized(name)))
  return section(title, meaning, coverage(report, 'work', [notice('Mostly unknown', note ? [note, UNROUTED_ADVICE] : []), table(title, headings, rows)]))
}

/** @param {Report} report */
function openNote ({ selected }) {
  if (!selected?.isPart) return "Open requests are those at each thread's last line."
  if (!selected.endsAt) return 'The page has no room for the open requests of this selection.'
  return `Open requests are those at each thread's last line up to ${instant(selected.endsAt)}.`
}

/**
 * @param {Report} report
 * @param {string} [title]
 */
function outcomes (report, title = 'Outcomes') {
  const list = rankedRoutes(report.figures).filter(({ statuses }) => statuses)
  const meaning = 'Abandoned means that the client left after the status, and none that the connection closed before any. ' + openNote(report)
  const rows = list.map((route) => {
    const ids = route.slowest ? requestIds(route.slowest) : []
    return [html`<code class="route">${route.route}</code>`, ...outcomeCells(route), ids.length > 0 ? html`<code class="route">${ids.join(', ')}</code>` : '-']
  })
  const headings = ['route', ...OUTCOME_COLUMNS, 'ids of the slowest'].map(capitalized)
  return list.length > 0 && section(title, meaning, coverage(report, 'work', table(title, headings, rows)))
}

/**
 * @param {Report} report
 * @param {string} [title]
 */
function threadPool ({ figures: { threadPool: pool } }, title = 'Thread pool') {
  const meaning = 'Runs crypto, file, DNS and zlib jobs. The wait is that of a job queued at a random instant.'
  if (!pool) return section(title, meaning, nothing(`The thread pool was not used, or ${NOT_MEASURED}.`))
  const advice = [poolAdvice(pool), lookupAdvice(pool)].flatMap((text) => text ?? [])
  return section(title, meaning, tiles([
    ['Threads', number(pool.size), html`UV_THREADPOOL_<wbr>SIZE`],
    ['Busy', percent(pool.utilization), "of the threads' time"],
    ['Wait p99', duration(pool.wait.p99Ms), `p50 ${duration(pool.wait.p50Ms)}`],
    ['Longest wait', duration(pool.wait.maxMs), 'for a thread'],
    ['Lookup wait p99', pool.lookupWait ? duration(pool.lookupWait.p99Ms) : '-', 'of dns.lookup'],
  ]), notice('What to change', advice))
}

module.exports = { outcomes, routes, threadPool }
