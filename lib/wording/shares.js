'use strict'

/**
 * From 0 to 1. A span can be charged for a task that began before it, so a part can exceed the whole.
 * @param {{ elapsedMs: number, waitMs: number }} figures
 * @param {number} ms
 */
function busyShare ({ elapsedMs, waitMs }, ms) {
  return ms > 0 ? ms / Math.max(elapsedMs - waitMs, ms) : 0
}

/**
 * Of the time of all routes and the unknown rest. Busy time also has GC and starved time, which no route is charged.
 * @param {Pick<import('../native').ShownFigures, 'routes' | 'unroutedMs'>} figures
 * @param {number} ms
 */
function routeShare ({ routes, unroutedMs }, ms) {
  return ms > 0 ? ms / (routes ?? []).reduce((total, route) => total + (route.loopMs ?? 0), unroutedMs ?? 0) : 0
}

module.exports = { busyShare, routeShare }
