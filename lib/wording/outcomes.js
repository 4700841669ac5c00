'use strict'

// How a route's requests ended, and those that did not, as the log, the terminal and the page say it.

const { counted, duration, number } = require('./format')

/** @typedef {import('../native').ShownRoute} Route */

const OUTCOME_COLUMNS = ['open', 'oldest', 'abandoned', 'slowest', 'statuses']
const UNANSWERED_ADVICE = 'Look for a callback that is never called, a promise that never settles, ' +
  "a pool's client that is not released, or a call with no timeout."

/**
 * What to search other logs for, such as `['request 7f3a', 'trace 0af7…']`.
 * @param {{ requestId: string | null, traceId: string | null }} request
 */
function requestIds ({ requestId, traceId }) {
  return [...requestId ? [`request ${requestId}`] : [], ...traceId ? [`trace ${traceId}`] : []]
}

/** @type {(route: Route) => number} */
const refused = ({ statuses }) => Object.entries(statuses ?? {}).reduce((sum, [status, count]) => sum + (status[0] === '4' ? count : 0), 0)

/**
 * OUTCOME_COLUMNS, of a route that has statuses.
 * @param {Route} route
 */
function outcomeCells ({ statuses, abandoned, open, oldestOpenMs, slowest }) {
  const byStatus = Object.entries(statuses ?? {}).sort(([a], [b]) => a < b ? -1 : 1)
  return [
    open === null ? '-' : number(open),
    oldestOpenMs === null ? '-' : duration(oldestOpenMs),
    abandoned === null ? '-' : number(abandoned),
    slowest ? duration(slowest.durationMs) : '-',
    byStatus.map(([status, count]) => `${status}: ${number(count)}`).join(', ') || '-',
  ]
}

/** @type {(route: string, count: number, oldest: import('../../index').TimedRequest, withIds?: boolean) => string} */
function unansweredText (route, count, oldest, withIds = true) {
  const ids = withIds ? requestIds(oldest).join(', ') : ''
  return `${counted(count, 'unanswered request')} on ${route}, ${count > 1 ? 'the oldest ' : ''}open for ` +
    `${duration(oldest.durationMs)}${ids && ` (${ids})`}`
}

/**
 * One for each route that has unanswered requests, those with the most first.
 * @param {Route[] | null} routes
 */
function unansweredTexts (routes, { withIds = true } = {}) {
  const stuck = (routes ?? []).flatMap(({ route, unanswered: count, oldestUnanswered: oldest }) => count && oldest ? { route, count, oldest } : [])
  return stuck.sort((a, b) => b.count - a.count).map(({ route, count, oldest }) => unansweredText(route, count, oldest, withIds))
}

module.exports = { OUTCOME_COLUMNS, UNANSWERED_ADVICE, requestIds, refused, outcomeCells, unansweredText, unansweredTexts }
