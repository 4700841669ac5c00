'use strict'

// Reads every family from one snapshot, with one call into the binary.

const { isMainThread } = require('node:worker_threads')
const { internal } = require('../monitor/instance')
const { FAMILIES, STATUS } = require('./catalog')

/** @typedef {import('./catalog').Family} Family */

/**
 * A counter or gauge has one value for each key. A histogram has how much lies at or below each
 * bound, then its count, then its sum. Null is a figure that is not measured.
 * @typedef {(number | null)[]} Values
 * @typedef {Record<string, Values | undefined>} Reading by the family's Prometheus name
 */

/** Only the main thread exports these, or a sum would count the process once for each of its threads. */
const OF_PROCESS = FAMILIES.map(({ prometheus }) => prometheus).filter((name) => name.startsWith('loopscope_thread_pool_'))

/** @param {Record<NonNullable<Family['series']>, number[]>} bounds ascending, in seconds */
function createRead ({ lag, poolWait, ...series }) {
  const request = JSON.stringify({ lag, poolWait, series })

  /** @returns {{ reading: Reading, from: number | null }} */
  return function read () {
    const status = internal.status()
    /** @type {Reading} */
    const reading = { [STATUS.prometheus]: STATUS.by.keys.map((key) => Number(key === status)) }
    if (!internal.native || status === 'unsupported') return { reading, from: null }

    /** @type {import('../native').Export} */
    const data = JSON.parse(internal.native.cumulative(request))
    if (!isMainThread) for (const name of OF_PROCESS) delete data.reading[name]
    return { reading: Object.assign(reading, data.reading), from: data.from }
  }
}

module.exports = { createRead }
