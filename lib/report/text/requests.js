'use strict'

// Where requests spend their time: routes, and the thread pool.

const { counted, duration, percent } = require('../../wording/format')
const { OUTCOME_COLUMNS, UNANSWERED_ADVICE, outcomeCells, requestIds, unansweredTexts } = require('../../wording/outcomes')
const { ROUTE_COLUMNS, UNROUTED_ADVICE, notableRoutes, routeRows, unroutedNote } = require('../../wording/routes')
const { lookupAdvice, poolAdvice } = require('../../wording/thread-pool')
const { waitingRoutes, waitingText } = require('../../wording/waits')
const { elided, indented, table } = require('./layout')

/** @typedef {import('../../native/analysis').Report} Report */

const MOST_ROUTES = 10
const MOST_SLOWEST = 3
/** What the figures leave of a line. */
const NAME_COLUMNS = 50

/** @type {(name: string) => string} */
const nameCell = (name) => `  ${elided(name, NAME_COLUMNS)}`

/** @param {Report} report */
function unansweredRequestsText ({ figures: { routes, unanswered } }) {
  if (!unanswered) return []
  const lines = [...unansweredTexts(routes).slice(0, MOST_ROUTES), UNANSWERED_ADVICE]
  return [`No answer: ${counted(unanswered, 'request')}, when last recorded`, ...indented(lines)]
}

/** @param {Report} report */
function routesText ({ figures }) {
  if (!figures.routes?.length) return []
  const [note, rows] = [unroutedNote(figures), routeRows(figures, notableRoutes(figures, MOST_ROUTES))]
  return [
    ...note ? [note, UNROUTED_ADVICE] : [],
    ...table([['Routes', ...ROUTE_COLUMNS], ...rows.map(([name, ...cells]) => [nameCell(name), ...cells])]),
  ]
}

/** @param {Report} report */
function outcomesText ({ figures }) {
  const routes = notableRoutes(figures, MOST_ROUTES).filter(({ statuses }) => statuses)
  if (routes.length === 0) return []
  const rows = routes.map((route) => [nameCell(route.route), ...outcomeCells(route)])
  const traceable = routes.flatMap(({ route, slowest }) => slowest && requestIds(slowest).length > 0 ? { route, ...slowest } : [])
  const leads = traceable.sort((a, b) => b.durationMs - a.durationMs).slice(0, MOST_SLOWEST)
  return [
    ...table([['Outcomes', ...OUTCOME_COLUMNS], ...rows], [0, OUTCOME_COLUMNS.length]),
    ...indented(leads.map((request) => `slowest on ${request.route}: ${requestIds(request).join(', ')}`)),
  ]
}

/** @param {Report} report */
function waitingRoutesText ({ figures }) {
  const lines = waitingRoutes(figures).map((route) => waitingText(figures, route))
  return lines.length > 0 ? ['Slow on a calm loop:', ...indented(lines)] : []
}

/** @param {import('../../../index').Summary} wait */
const waitText = ({ p50Ms, p99Ms, maxMs }) => `p50 ${duration(p50Ms)}, p99 ${duration(p99Ms)}, max ${duration(maxMs)}`

/** @param {Report} report */
function threadPoolText ({ figures: { threadPool } }) {
  if (!threadPool) return []
  const { size, utilization, wait, lookupWait } = threadPool
  const [advice, ofLookups] = [poolAdvice(threadPool), lookupAdvice(threadPool)]
  return [
    `Thread pool: ${counted(size, 'thread')}, ${percent(utilization)} busy; wait for a thread ${waitText(wait)}`,
    ...indented(advice ? [advice] : []),
    ...indented(lookupWait && ofLookups ? [`Wait of a lookup: ${waitText(lookupWait)}`, ofLookups] : []),
  ]
}

module.exports = { unansweredRequestsText, routesText, outcomesText, waitingRoutesText, threadPoolText }
