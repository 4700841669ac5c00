'use strict'

// Times calls on the loop thread beside a scrape of prom-client's default metrics.

const { setTimeout: sleep } = require('node:timers/promises')
const { Registry, collectDefaultMetrics } = require('prom-client')
const { against } = require('./report')
const { median } = require('./statistics')

const WARM_UP_CALLS = 50

const defaults = new Registry()
collectDefaultMetrics({ register: defaults })

/**
 * Calls take turns, with a sleep before each as in a service: a tight loop would time hot caches.
 * @param {Record<string, () => unknown>} calls by the name of their row
 * @param {{ rounds: number, limit: number }} options
 * @returns {Promise<import('./report').Row[]>}
 */
async function versusScrape(calls, { rounds, limit }) {
  const subjects = [() => defaults.metrics(), ...Object.values(calls)]
  const timesUs = subjects.map(() => /** @type {number[]} */ ([]))
  for (let round = -WARM_UP_CALLS; round < rounds; round++) {
    for (const [index, call] of subjects.entries()) {
      await sleep(1)
      const start = performance.now()
      await call()
      if (round >= 0) timesUs[index].push((performance.now() - start) * 1000)
    }
  }
  const [peerUs, ...oursUs] = timesUs.map(median)
  return Object.keys(calls).map((measure, index) => ({
    measure,
    ours: `${oursUs[index].toFixed(0)} µs`,
    peer: `${peerUs.toFixed(0)} µs (prom-client defaults)`,
    ...against(oursUs[index], peerUs, limit),
  }))
}

module.exports = { versusScrape }
