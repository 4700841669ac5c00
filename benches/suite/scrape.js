'use strict'

// What a Prometheus scrape costs the loop thread.

const prometheus = require('loopscope/prometheus')
const { Registry } = require('prom-client')
const { startMonitoring } = require('../support/monitoring')
const { fillStallsAndBlockers } = require('../support/stalls')
const { versusScrape } = require('../support/versus-scrape')
const { variedWork } = require('../support/workloads')

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const loopscope = startMonitoring()
  const registry = new Registry()
  prometheus.register(registry)

  await variedWork(quick ? 500 : 3000)
  await fillStallsAndBlockers(loopscope)
  return versusScrape({
    'Prometheus scrape, text()': () => prometheus.text(),
    'Prometheus scrape, register(registry)': () => registry.metrics(),
  }, { rounds: quick ? 10 : 200, limit: 1 })
}

module.exports = { run }
