'use strict'

// Brings worker threads' figures to the main thread. The binary reads what each worker's side thread
// has published, so this works for a worker that is blocked, or that never returns to its loop.

const { isMainThread } = require('node:worker_threads')
const { text } = require('../../config/checks')
const { warn } = require('../../monitor/guard')
const { internal } = require('../../monitor/instance')
const { BUCKETS } = require('./buckets')

const { lag, poolWait, ...series } = BUCKETS
const REQUEST = JSON.stringify({ lag, poolWait, series })

let included = false
let warned = false

/** @returns {{ name: string, reading: import('../reading').Reading }[]} */
function readPools () {
  if (!included || !internal.native) return []
  /** @type {import('../../native').PoolExports} */
  const { pools, overflowed } = JSON.parse(internal.native.cumulativeOfPools(REQUEST))
  if (overflowed && !warned) {
    warned = true
    warn(`loopscope exports at most ${pools.length} worker pools. Name the pool, not each of its threads.`)
  }
  return pools.map(([name, { reading }]) => ({ name, reading }))
}

function includeWorkers () {
  included = isMainThread
}

function reportToMain (pool = 'worker') {
  text(pool, 'pool')
  if (!isMainThread) internal.native?.joinPool(pool)
}

module.exports = { readPools, includeWorkers, reportToMain }
