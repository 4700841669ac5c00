'use strict'

/** A free thread takes microseconds to wake, and a few milliseconds on a busy machine. */
const LONG_WAIT_MS = 20
/** A pool that was full for the 1% of the time that its p99 stands for was at least this busy. */
const LEAST_UTILIZATION = 0.01

const POOL_REMEDY = 'Raise UV_THREADPOOL_SIZE if cores are idle; otherwise run fewer such jobs at once, or add cores.'
const FULL_POOL = `The pool was full, so crypto, file, DNS and zlib jobs queued. ${POOL_REMEDY}`

/**
 * What to change, or null if nothing.
 * @param {NonNullable<import('../../index').Metrics['threadPool']>} pool
 */
function poolAdvice ({ utilization, wait }) {
  return wait.p99Ms >= LONG_WAIT_MS && utilization >= LEAST_UTILIZATION ? FULL_POOL : null
}

module.exports = { POOL_REMEDY, poolAdvice }
