'use strict'

// Brings worker threads' figures to the main thread. The binary reads what each worker's side thread
// has published, so this works for a worker that is blocked, or that never returns to its loop.

const { isMainThread } = require('node:worker_threads')
const { text } = require('../../config/checks')
const { warn } = require('../../support/guard')
const { internal } = require('../../monitor/instance')
const { toRequest, fromAnswer } = require('../reading')
const { BUCKETS } = require('./buckets')

const REQUEST = toRequest(BUCKETS)

let included = false
let warned = false

/** @returns {({ name: string } & import('../reading').ThreadReading)[]} */
function readPools () {
  if (!included || !internal.native) return []
  /** @type {{ pools: [string, Parameters<typeof fromAnswer>[0]][], overflowed: boolean }} */
  const { pools, overflowed } = JSON.parse(internal.native.cumulativeOfPools(REQUEST))
  if (overflowed && !warned) {
    warned = true
    warn(`loopscope exports at most ${pools.length} worker pools. Name the pool, not each of its threads.`)
  }
  return pools.map(([name, answer]) => ({ name, ...fromAnswer(answer) }))
}

function includeWorkers () {
  included = isMainThread
}

function reportToMain (pool = 'worker') {
  text(pool, 'pool')
  if (!isMainThread) internal.native?.joinPool(pool)
}

module.exports = { readPools, includeWorkers, reportToMain }
