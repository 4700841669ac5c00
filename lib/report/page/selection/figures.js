'use strict'

// The loop's figures for some cells, in the shape that the whole report has them. What it did not measure stays null.

const { extentOf } = require('./grid')
const { Tally, sumOf } = require('./tallies')

/**
 * @typedef {import('../../../native/analysis').Report} Report
 * @typedef {import('./grid').Cell} Cell
 * @typedef {(name: string) => Tally} Rows
 */

const NO_TALLY = new Tally()
/** As in crates/analysis/src/recording/detail/loop_rows.rs. */
const MEMORY_UNITS_PER_MB = 16

/**
 * @param {string[]} names
 * @param {Cell[]} cells
 * @returns {Rows}
 */
function namedRows (names, cells) {
  const sum = sumOf(cells)
  return (name) => sum.get(names.indexOf(name)) ?? NO_TALLY
}

/**
 * @template {string} K
 * @template V
 * @param {Record<K, unknown>} model
 * @param {(key: K) => V} value
 */
function sameKeys (model, value) {
  return /** @type {Record<K, V>} */ (Object.fromEntries(Object.keys(model).map((key) => [key, value(/** @type {K} */ (key))])))
}

/** @type {(meanMs: number, percentiles: number[], maxMs: number) => import('loopscope').Summary} */
const summary = (meanMs, [p50Ms, p90Ms, p99Ms, p999Ms], maxMs) => ({ meanMs, p50Ms, p90Ms, p99Ms, p999Ms, maxMs })

/**
 * @param {Tally} tally
 * @returns {import('loopscope').Distribution}
 */
function distribution ({ count, totalMs, maxMs }, percentiles = [NaN, NaN, NaN, NaN]) {
  return { count, totalMs, ...summary(totalMs / Math.max(count, 1), percentiles, maxMs) }
}

/** @param {Rows} row */
function threadPool (row) {
  const [pool, lookups] = (row('pool').count > 0 ? ['pool', 'lookups'] : ['poolOfWorkers', 'lookupsOfWorkers']).map(row)
  const [wait, lookupWait] = [pool, lookups].map((tally) => summary(NaN, tally.quantiles(), tally.maxMs))
  return pool.count > 0 ? { utilization: pool.sizes.total / pool.count, wait, lookupWait } : null
}

/** @type {(row: Rows) => number} */
const elapsedOf = (row) => row('wait').totalMs + row('busy').totalMs

/**
 * Its lists are empty: they come from other layers.
 * @param {Report['figures']} whole
 * @param {Rows} row
 * @param {Cell[]} cells
 * @returns {Report['figures']}
 */
function figuresOf (whole, row, cells) {
  const [busy, elapsedMs, pool, { microtasks }] = [row('busy'), elapsedOf(row), threadPool(row), whole]
  const lagIntegral = busy.buckets().reduce((sum, [ms, count]) => sum + count * ms * ms / 2, 0)
  const timedMs = Math.max(busy.totalMs - row('untimed').totalMs, 0)
  const share = (/** @type {number} */ part) => elapsedMs > 0 ? part / elapsedMs : 0
  /** @type {(measured: unknown, value: number) => number | null} */
  const like = (measured, value) => measured === null ? null : value
  return {
    ...extentOf(cells),
    elapsedMs,
    startupMs: whole.startupMs,
    iterations: busy.count,
    requests: row('requests').count,
    waitMs: row('wait').totalMs,
    utilization: share(busy.totalMs),
    cpuMs: like(whole.cpuMs, row('cpu').totalMs),
    starvedMs: like(whole.starvedMs, row('starved').totalMs),
    lag: summary(share(lagIntegral), busy.lag(elapsedMs), busy.maxMs),
    busy: distribution(busy, busy.quantiles()),
    phases: sameKeys(whole.phases, (phase) => {
      return { ...distribution(row(phase)), tasks: like(whole.phases[phase].tasks, row(`${phase}Tasks`).count) }
    }),
    timedMs: like(whole.timedMs, timedMs),
    coverage: like(whole.coverage, busy.totalMs > 0 ? timedMs / busy.totalMs : 1),
    tasks: whole.tasks && distribution(row('tasks')),
    microtasks: microtasks && {
      drains: distribution(row('drains')),
      executed: like(microtasks.executed, row('perDrain').sizes.total),
      perDrain: microtasks.perDrain && { p50: NaN, p99: NaN, max: row('perDrain').sizes.max },
      largeDrains: row('largeDrains').count,
      storms: like(microtasks.storms, row('storms').count),
    },
    nextTick: whole.nextTick && distribution(row('nextTick')),
    gc: whole.gc && sameKeys(whole.gc, (kind) => distribution(row(`gc${kind[0].toUpperCase()}${kind.slice(1)}`))),
    memory: null,
    stalls: { count: row('stalls').count, totalMs: row('stalls').totalMs, recent: [], longest: [] },
    blockers: [],
    hotspots: null,
    routes: null,
    unanswered: null,
    unroutedMs: null,
    threadPool: whole.threadPool && pool && { size: whole.threadPool.size, ...pool, lookupWait: whole.threadPool.lookupWait && pool.lookupWait },
    dropped: row('dropped').count,
  }
}

/**
 * @param {Report} report
 * @param {Rows} row of that cell
 * @param {Cell} cell
 * @returns {import('../../../native/analysis').Point}
 */
function pointOf ({ figures, features }, row, { at, from, to }) {
  const elapsedMs = Math.max(elapsedOf(row), 1e-3)
  const [lagP50Ms, lagP99Ms] = row('busy').lag(elapsedMs, [0.5, 0.99])
  const perSecond = (/** @type {string} */ name) => row(name).count * 1000 / elapsedMs
  return {
    at,
    from,
    to,
    elapsedMs,
    lagP50Ms,
    lagP99Ms,
    lagMaxMs: row('busy').maxMs,
    phaseShares: sameKeys(figures.phases, (phase) => row(phase).totalMs / elapsedMs),
    requestsPerSecond: perSecond('requests'),
    largeDrainsPerSecond: features.tasks ? perSecond('largeDrains') : null,
    longestDrainMs: features.tasks ? row('drains').maxMs : null,
    memoryMb: sameKeys({ heapLive: 0, external: 0, rss: 0 }, (name) => row(name).sizes.max / MEMORY_UNITS_PER_MB || null),
  }
}

module.exports = { namedRows, sameKeys, distribution, figuresOf, pointOf }
