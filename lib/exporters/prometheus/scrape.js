'use strict'

// Gathers what one scrape shows: this thread, and the worker pools that report to it.

const { internal } = require('../../monitor/instance')
const { BLOCKER_LABELS } = require('../blocker-family')
const { createRead } = require('../reading')
const { ROUTE } = require('../route-families')
const { BUCKETS } = require('./buckets')
const { withLegalNames } = require('./labels')
const { readPools } = require('./workers')

/**
 * @typedef {object} Source a thread, a pool, or one route or blocker of either
 * @property {import('./labels').Labels} labels
 * @property {import('../reading').Reading} reading
 * @property {import('../reading').TracedStall | null} [tracedStall]
 */

const read = createRead(BUCKETS)

/** @type {Source['labels']} */
let given = {}
/** @type {Source['labels']} */
let labels = {}

/** @type {(thread: import('../reading').ThreadReading, labels: Source['labels'], pool?: Source['labels']) => Source[]} */
function sourcesOf ({ reading, routes, blockers, tracedStall }, labels, pool) {
  const shared = { ...withLegalNames(given, [ROUTE.label]), ...pool }
  const ofRoutes = routes.map(({ route, reading }) => ({ labels: { [ROUTE.label]: route, ...shared }, reading }))
  const ofBlockers = blockers.map((blocker) => ({ ...blocker, labels: { ...blocker.labels, ...withLegalNames(given, BLOCKER_LABELS) } }))
  return [{ labels, reading, tracedStall }, ...ofRoutes, ...ofBlockers]
}

/** @returns {Source[]} */
function scrape () {
  // The same object while nothing changes, because prom-client caches the text of labels by identity.
  if (given !== internal.labels()) labels = withLegalNames(internal.labels())
  given = internal.labels()
  const pools = readPools().flatMap((pool) => sourcesOf(pool, { ...labels, thread: pool.name }, { thread: pool.name }))
  return [...sourcesOf(read(), labels), ...pools]
}

module.exports = { scrape }
