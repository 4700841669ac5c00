'use strict'

// Routes that are slow although the loop is calm. What they wait for is not timed: a tracer knows that.

const { duration } = require('./format')
const { requestIds } = require('./outcomes')

/**
 * @typedef {import('../native').ShownRoute} Route
 * @typedef {import('../native').ShownFigures} Figures
 */

const SLOW_MS = 250
/** A request waits for the loop at each of its steps, so on a fuller one even short lag adds up. */
const CALM = 0.7
const MOST_ROUTES = 3

/**
 * Whether the loop and the pool's queues explain under half of a typical request, or of one of the slowest.
 * @param {Figures} figures
 * @param {Route} route
 */
function waitsElsewhere ({ lag, busy, threadPool }, { duration: { p50Ms, p99Ms, totalMs }, loopMs }) {
  const queue = threadPool?.lookupWait ?? threadPool?.wait
  const ownShare = (loopMs ?? busy.totalMs) / totalMs
  /** @type {(ms: number, worst: 'p99Ms' | 'maxMs') => boolean} */
  const isUnexplained = (ms, worst) => ms >= SLOW_MS && ms * ownShare + lag[worst] + (queue?.[worst] ?? 0) < ms / 2
  return isUnexplained(p50Ms, 'p99Ms') || isUnexplained(p99Ms, 'maxMs')
}

/**
 * The slowest first. Jobs, which have no statuses, may take as long as they like.
 * @param {Figures} figures
 */
function waitingRoutes (figures) {
  const served = (figures.routes ?? []).filter(({ statuses }) => Object.keys(statuses ?? {}).length > 0)
  const waiting = figures.utilization < CALM ? served.filter((route) => waitsElsewhere(figures, route)) : []
  return waiting.sort((a, b) => b.duration.p99Ms - a.duration.p99Ms).slice(0, MOST_ROUTES)
}

/**
 * @param {Figures} figures
 * @param {Route} route one of `waitingRoutes`
 */
function waitingText ({ threadPool, elapsedMs }, { route, duration: { p50Ms, p99Ms, totalMs }, slowest }) {
  // Nothing says whose jobs the pool ran.
  const poolMs = threadPool ? threadPool.utilization * threadPool.size * elapsedMs : 0
  const orPool = poolMs >= totalMs / 2 ? ', or for its own job in the thread pool, such as a hash' : ''
  const ids = slowest ? requestIds(slowest).join(', ') : ''
  const lead = slowest && ids
    ? `Look up the slowest (${duration(slowest.durationMs)}) in your tracer: ${ids}`
    : 'A tracer shows which; with a traceparent or x-request-id header, the slowest request is named here'
  return `${route} waits for I/O, such as a database or another service${orPool}: neither the loop nor the pool's queue explains ` +
    `its p50 of ${duration(p50Ms)} and p99 of ${duration(p99Ms)}. ${lead}`
}

module.exports = { waitingRoutes, waitingText }
