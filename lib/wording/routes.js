'use strict'

// Routes as the log, the terminal and the page show them.

const { counted, duration, number, percent } = require('./format')
const { routeShare } = require('./shares')

/** @typedef {import('../../index').Route} Route */

const ROUTE_COLUMNS = ['requests', 'errors', 'p50', 'p99', 'loop time', 'share']
const UNROUTED = 'no request, or unknown'

/**
 * The first `most` by loop time, and also the slowest and the most failing: those may hardly touch the loop.
 * @param {Route[]} routes
 * @param {number} most
 */
function notableRoutes (routes, most) {
  /** @type {(figure: (route: Route) => number) => Route | undefined} */
  const highest = (figure) => routes.filter((route) => figure(route) > 0).sort((a, b) => figure(b) - figure(a))[0]
  const worst = [highest((route) => route.duration.p99Ms), highest((route) => route.errors)]
  return routes.filter((route, rank) => rank < most || worst.includes(route))
}

/**
 * Each row is a name and then ROUTE_COLUMNS. The routes that are not listed share a row, so that the times add up.
 * @param {import('../native').Figures} figures
 * @param {Route[]} listed
 */
function routeRows (figures, listed) {
  /** @type {(ms: number | null) => string[]} */
  const onLoop = (ms) => ms === null ? ['-', '-'] : [duration(ms), percent(routeShare(figures, ms))]
  const rows = listed.map(({ route, requests, errors, duration: { p50Ms, p99Ms }, loopMs }) => {
    return [route, number(requests), number(errors), ...requests > 0 ? [p50Ms, p99Ms].map(duration) : ['-', '-'], ...onLoop(loopMs)]
  })
  const others = figures.routes?.filter((route) => !listed.includes(route)) ?? []
  if (others.length > 0) {
    /** @type {(field: 'requests' | 'errors' | 'loopMs') => number} */
    const sum = (field) => others.reduce((total, route) => total + (route[field] ?? 0), 0)
    const loopMs = others.some((route) => route.loopMs === null) ? null : sum('loopMs')
    rows.push([counted(others.length, 'more route'), number(sum('requests')), number(sum('errors')), '', '', ...onLoop(loopMs)])
  }
  return figures.unroutedMs === null ? rows : [...rows, [UNROUTED, '', '', '', '', ...onLoop(figures.unroutedMs)]]
}

/**
 * What to search other logs for, such as `['request 7f3a', 'trace 0af7…']`.
 * @param {import('../../index').Stall} stall
 */
function requestIds ({ requestId, traceId }) {
  return [...requestId ? [`request ${requestId}`] : [], ...traceId ? [`trace ${traceId}`] : []]
}

module.exports = { ROUTE_COLUMNS, notableRoutes, routeRows, requestIds }
