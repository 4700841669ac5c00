'use strict'

// Where requests spend their time: routes, and the thread pool.

const { counted, duration, percent } = require('../../wording/format')
const { ROUTE_COLUMNS, notableRoutes, routeRows } = require('../../wording/routes')
const { poolAdvice } = require('../../wording/thread-pool')
const { elided, indented, table } = require('./layout')

/** @typedef {import('../../native/analysis').Report} Report */

const MOST_ROUTES = 10
/** What the figures leave of a line. */
const NAME_COLUMNS = 50

/** @param {Report} report */
function routesText ({ figures }) {
  if (!figures.routes?.length) return []
  const rows = routeRows(figures, notableRoutes(figures.routes, MOST_ROUTES))
  return table([['Routes', ...ROUTE_COLUMNS], ...rows.map(([name, ...cells]) => [`  ${elided(name, NAME_COLUMNS)}`, ...cells])])
}

/** @param {Report} report */
function threadPoolText ({ figures: { threadPool } }) {
  if (!threadPool) return []
  const { size, utilization, wait } = threadPool
  const advice = poolAdvice(threadPool)
  return [
    `Thread pool: ${counted(size, 'thread')}, ${percent(utilization)} busy; ` +
      `wait for a thread p50 ${duration(wait.p50Ms)}, p99 ${duration(wait.p99Ms)}, max ${duration(wait.maxMs)}`,
    ...indented(advice ? [advice] : []),
  ]
}

module.exports = { routesText, threadPoolText }
