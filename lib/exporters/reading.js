'use strict'

// Reads every family from one snapshot, with one call into the binary.

const { isMainThread } = require('node:worker_threads')
const { internal } = require('../monitor/instance')
const { readBlocker } = require('./blocker-family')
const { FAMILIES, STATUS } = require('./catalog')
const { UNROUTED, readRoute } = require('./route-families')

/** @typedef {import('./catalog').Family} Family */

/**
 * A counter or gauge has one value for each key. A histogram has how much lies at or below each
 * bound, then its count, then its sum. Null is a figure that is not measured.
 * @typedef {(number | null)[]} Values
 * @typedef {Record<string, Values | undefined>} Reading by the family's Prometheus name
 */

/** Only the main thread exports these, or a sum would count the process once for each of its threads. */
const OF_PROCESS = FAMILIES.map(({ prometheus }) => prometheus).filter((name) => /^loopscope_(thread_pool|rss)_/.test(name))

/**
 * @typedef {Record<NonNullable<Family['series']>, number[]>} Bounds ascending, in seconds
 * @typedef {{ traceId: string, cause: string | null, durationMs: number, startedAt: number }} TracedStall
 * @typedef {object} ThreadReading of one thread, or of a pool of them
 * @property {Reading} reading
 * @property {import('./route-families').RouteReading[]} routes
 * @property {import('./blocker-family').BlockerReading[]} blockers
 * @property {TracedStall | null} tracedStall the latest stall of a sampled trace
 * @property {number | null} from
 */

/** @type {(bounds: Bounds) => string} */
const toRequest = ({ lag, poolWait, routes, ...series }) => JSON.stringify({ lag, poolWait, routes, series })

/**
 * @param {Omit<ThreadReading, 'routes' | 'blockers'> & import('./route-families').ExportedRoutes
 *   & { blockers: import('./blocker-family').ExportedBlocker[] }} answer from the binary
 * @returns {ThreadReading}
 */
function fromAnswer ({ reading, routes, blockers, unroutedSeconds, tracedStall, from }) {
  reading[UNROUTED.prometheus] = [unroutedSeconds]
  return { reading, routes: routes.map(readRoute), blockers: blockers.map(readBlocker), tracedStall, from }
}

/** @param {Bounds} bounds */
function createRead (bounds) {
  const request = toRequest(bounds)

  /** @returns {ThreadReading} */
  return function read () {
    internal.updateStatus()
    const status = internal.status()
    /** @type {Reading} */
    const reading = { [STATUS.prometheus]: STATUS.by.keys.map((key) => Number(key === status)) }
    if (!internal.native || status === 'unsupported') return { reading, routes: [], blockers: [], tracedStall: null, from: null }

    const data = fromAnswer(JSON.parse(internal.native.cumulative(request)))
    if (!isMainThread) for (const name of OF_PROCESS) delete data.reading[name]
    return { ...data, reading: Object.assign(reading, data.reading) }
  }
}

module.exports = { createRead, toRequest, fromAnswer }
