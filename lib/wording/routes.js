'use strict'

// Routes as the log, the terminal and the page show them.

const { counted, duration, number, percent } = require('./format')
const { refused } = require('./outcomes')
const { routeShare } = require('./shares')

/**
 * @typedef {import('../native').ShownRoute} Route
 * @typedef {import('../native').ShownFigures} Figures
 */

const ROUTE_COLUMNS = ['requests', 'errors', 'p50', 'p99', 'loop time', 'share']
const UNROUTED = 'no request, or unknown'
const UNROUTED_ADVICE = 'The hotspots cover all of it. Wrap background work in job() to name it.'

/**
 * Null unless more than half of the loop's time has no route. The rest could then reverse any ranking by it.
 * @param {Figures} figures
 */
function unroutedNote (figures) {
  const share = figures.routes?.length ? routeShare(figures, figures.unroutedMs ?? 0) : 0
  return share > 0.5 ? `${percent(share)} of loop time has no route, so routes are listed by their requests.` : null
}

/** @param {Figures} figures */
function rankedRoutes (figures) {
  const routes = figures.routes ?? []
  return unroutedNote(figures) ? [...routes].sort((a, b) => b.requests - a.requests || (a.route < b.route ? -1 : 1)) : routes
}

/**
 * The first `most`, and also the slowest and those with the most errors, refusals and unanswered requests:
 * they may hardly touch the loop.
 * @param {Figures} figures
 * @param {number} most
 */
function notableRoutes (figures, most) {
  const routes = rankedRoutes(figures)
  /** @type {(figure: (route: Route) => number) => Route | undefined} */
  const highest = (figure) => routes.filter((route) => figure(route) > 0).sort((a, b) => figure(b) - figure(a))[0]
  const worst = [
    highest((route) => route.duration.p99Ms), highest((route) => route.errors), highest(refused), highest((route) => route.unanswered ?? 0),
  ]
  return routes.filter((route, rank) => rank < most || worst.includes(route))
}

/**
 * Each row is a name and then ROUTE_COLUMNS. The routes that are not listed share a row, so that the times add up.
 * @param {Figures} figures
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

module.exports = { ROUTE_COLUMNS, UNROUTED_ADVICE, unroutedNote, rankedRoutes, notableRoutes, routeRows }
