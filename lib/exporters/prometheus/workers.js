'use strict'

// Carries worker threads' figures to the main thread. Workers send what was added since their last
// message, so a scrape never waits for a blocked worker, and no count falls when one ends.

const { setInterval } = require('node:timers')
const { BroadcastChannel, isMainThread } = require('node:worker_threads')
const { text } = require('../../checks')
const { warn } = require('../../guard')
const { internal } = require('../../instance')
const { FIGURES } = require('../catalog')
const { createRead } = require('../reading')
const { BUCKETS } = require('./buckets')

/** @typedef {import('../reading').Reading} Reading */

/** Values are matched by position: change the number when the buckets or the keys change. */
const CHANNEL = 'loopscope:prometheus:1'
const REPORTING = Symbol.for(CHANNEL)
const INTERVAL_MS = 1000
const MOST_POOLS = 32

/** @type {Map<string, Reading>} */
const pools = new Map()
let listening = false
let warned = false

/** @type {(total: Reading, added: Reading) => void} */
function accumulate (total, added) {
  for (const { prometheus: name, type } of FIGURES) {
    added[name]?.forEach((value, index, { length }) => {
      if (value === null) return
      const values = total[name] ??= Array(length).fill(null)
      values[index] = type === 'gauge' ? Math.max(values[index] ?? 0, value) : (values[index] ?? 0) + value
    })
  }
}

/** @type {(reading: Reading, sent: Reading) => Reading} */
function addedSince (reading, sent) {
  return Object.fromEntries(FIGURES.map(({ prometheus: name, type }) => {
    return [name, reading[name]?.map((value, index) => {
      return value === null || type === 'gauge' ? value : Math.max(value - (sent[name]?.[index] ?? 0), 0)
    })]
  }))
}

/** @param {{ pool: string, added: Reading }} message */
function receive ({ pool, added }) {
  if (!pools.has(pool) && pools.size < MOST_POOLS) pools.set(pool, {})
  const total = pools.get(pool)
  if (total) return accumulate(total, added)
  if (!warned) warn(`loopscope exports at most ${MOST_POOLS} worker pools. Name the pool, not each of its threads.`)
  warned = true
}

function includeWorkers () {
  if (!isMainThread || listening || !internal.native) return
  listening = true
  const channel = new BroadcastChannel(CHANNEL)
  channel.onmessage = (event) => receive(event.data)
  channel.unref()
}

function reportToMain (pool = 'worker') {
  text(pool, 'pool')
  // The mark is global to the thread, since a second copy of the package would count everything twice.
  if (isMainThread || !internal.native || Reflect.has(globalThis, REPORTING)) return
  Reflect.defineProperty(globalThis, REPORTING, { value: true })

  const read = createRead(BUCKETS)
  /** @type {Reading} */
  const sent = {}
  const send = () => {
    const added = addedSince(read().reading, sent)
    accumulate(sent, added)
    // Left open, the channel would wake this thread with every other worker's messages.
    const channel = new BroadcastChannel(CHANNEL)
    channel.postMessage({ pool, added })
    channel.close()
  }
  setInterval(send, INTERVAL_MS).unref()
  process.on('exit', send)
}

module.exports = { pools, includeWorkers, reportToMain }
