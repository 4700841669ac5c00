'use strict'

/** A free thread takes microseconds to wake, and a few milliseconds on a busy machine. */
const LONG_WAIT_MS = 20
/** A pool that was full for the 1% of the time that its p99 stands for was at least this busy. */
const LEAST_UTILIZATION = 0.01
/** Their wait is known only to one reading of the pool. */
const LONG_LOOKUP_WAIT_MS = 100

const POOL_REMEDY = 'Raise UV_THREADPOOL_SIZE if cores are idle; otherwise run fewer such jobs at once, or add cores.'
const FULL_POOL = `The pool was full, so crypto, file, DNS and zlib jobs queued. ${POOL_REMEDY}`

const QUEUED_LOOKUPS = 'DNS lookups queued, since dns.lookup may use only half of the threads. Keep connections alive, cache ' +
  'lookups or fix the resolver; raising UV_THREADPOOL_SIZE runs more at once.'

/**
 * What to change, or null unless lookups waited far longer than other jobs.
 * @param {{ wait: { p99Ms: number }, lookupWait: { p99Ms: number } | null }} pool
 */
function lookupAdvice ({ wait, lookupWait }) {
  return lookupWait && lookupWait.p99Ms >= Math.max(LONG_LOOKUP_WAIT_MS, wait.p99Ms * 2) ? QUEUED_LOOKUPS : null
}

/**
 * What to change, or null if nothing.
 * @param {import('../native').ShownPool} pool
 */
function poolAdvice ({ utilization, wait }) {
  return wait.p99Ms >= LONG_WAIT_MS && utilization >= LEAST_UTILIZATION ? FULL_POOL : null
}

module.exports = { POOL_REMEDY, lookupAdvice, poolAdvice }
