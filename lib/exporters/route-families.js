'use strict'

// The families that have series for each route, from the figures of src/export/routes.rs.

const { statuses: STATUSES } = require('../native/table.json')

/**
 * @typedef {object} ExportedRoute
 * @property {string} route
 * @property {number} requests
 * @property {Record<string, number>} statuses
 * @property {number} errors
 * @property {number} abandoned
 * @property {number} open
 * @property {number} oldestOpenSeconds
 * @property {number} unanswered
 * @property {number | null} loopSeconds
 * @property {[number[], number]} duration how many lie at or below each bound and in all, and their sum
 * @typedef {{ routes: ExportedRoute[], unroutedSeconds: number | null }} ExportedRoutes
 * @typedef {{ route: string, reading: import('./reading').Reading }} RouteReading
 */

const ROUTE = { label: 'route', attribute: 'loopscope.route.name' }

/** @type {(import('./catalog').Family & { values: (route: ExportedRoute) => import('./reading').Values })[]} */
const ROUTE_FAMILIES = [
  {
    prometheus: 'loopscope_route_requests_total',
    otel: 'loopscope.route.requests',
    type: 'counter',
    unit: '{request}',
    help: 'Requests of each route that have ended.',
    values: ({ requests }) => [requests],
  },
  {
    prometheus: 'loopscope_route_errors_total',
    otel: 'loopscope.route.errors',
    type: 'counter',
    unit: '{request}',
    help: 'Requests of each route that got a status of 500 or above, or closed before any status.',
    values: ({ errors }) => [errors],
  },
  {
    prometheus: 'loopscope_route_statuses_total',
    otel: 'loopscope.route.statuses',
    type: 'counter',
    unit: '{request}',
    help: 'Requests of each route by their status. An uncommon code counts with its class.',
    by: { label: 'status', attribute: 'loopscope.route.status', keys: STATUSES },
    values: ({ statuses }) => STATUSES.map((status) => statuses[status] ?? null),
  },
  {
    prometheus: 'loopscope_route_abandoned_total',
    otel: 'loopscope.route.abandoned',
    type: 'counter',
    unit: '{request}',
    help: 'Requests of each route whose client left after the status and before the end.',
    values: ({ abandoned }) => [abandoned],
  },
  {
    prometheus: 'loopscope_route_open_requests',
    otel: 'loopscope.route.open_requests',
    type: 'gauge',
    unit: '{request}',
    help: 'Requests of each route that have not ended.',
    addsUp: true,
    values: ({ open }) => [open],
  },
  {
    prometheus: 'loopscope_route_oldest_open_seconds',
    otel: 'loopscope.route.oldest_open',
    type: 'gauge',
    unit: 's',
    help: 'The age of the oldest open request of each route, or 0.',
    values: ({ oldestOpenSeconds }) => [oldestOpenSeconds],
  },
  {
    prometheus: 'loopscope_route_unanswered_requests',
    otel: 'loopscope.route.unanswered_requests',
    type: 'gauge',
    unit: '{request}',
    help: 'Open requests that have waited far longer for a status than the answers of their route take.',
    addsUp: true,
    values: ({ unanswered }) => [unanswered],
  },
  {
    prometheus: 'loopscope_route_loop_seconds_total',
    otel: 'loopscope.route.loop.time',
    type: 'counter',
    unit: 's',
    help: 'Time on the loop for each route, estimated from samples.',
    values: ({ loopSeconds }) => [loopSeconds],
  },
  {
    prometheus: 'loopscope_route_duration_seconds',
    otel: 'loopscope.route.duration',
    type: 'histogram',
    unit: 's',
    help: 'From the start of a request to the end of its response.',
    series: 'routes',
    values: ({ duration: [within, sum] }) => [...within, sum],
  },
]

/** @type {import('./catalog').Family} */
const UNROUTED = {
  prometheus: 'loopscope_unrouted_seconds_total',
  otel: 'loopscope.unrouted.time',
  type: 'counter',
  unit: 's',
  help: 'Task time that belongs to no request, or whose request is unknown.',
}

/** @type {(exported: ExportedRoute) => RouteReading} */
function readRoute (exported) {
  /** @type {RouteReading['reading']} */
  const reading = {}
  for (const { prometheus, values } of ROUTE_FAMILIES) reading[prometheus] = values(exported)
  return { route: exported.route, reading }
}

module.exports = { ROUTE, ROUTE_FAMILIES, UNROUTED, readRoute }
