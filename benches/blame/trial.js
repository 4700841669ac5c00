'use strict'

// One planted fault, watched by all three monitors at once.

const fs = require('node:fs')
const { monitorEventLoopDelay } = require('node:perf_hooks')
const { setTimeout: sleep } = require('node:timers/promises')
const { datadog } = require('../support/datadog')
const { startMonitoring } = require('../support/monitoring')
const { FAULTS } = require('./faults')

const SETTLE_MS = 70
// metrics() may be 100 ms behind.
const CATCH_UP_MS = 110

/** @param {{ name: string, sizes: import('./faults').Sizes, fromIo: boolean }} input */
async function runTrial({ name, sizes, fromIo }) {
  const { prepare, plant } = FAULTS[name]
  prepare?.()
  const loopscope = startMonitoring()
  const delay = monitorEventLoopDelay()
  delay.enable()
  datadog.start('loop')
  await sleep(SETTLE_MS)
  datadog.stats()
  const reader = loopscope.reader()

  let start = 0
  await new Promise((resolve) => {
    function begin() {
      start = performance.now()
      resolve(plant(sizes))
    }
    if (fromIo) fs.stat(__filename, begin)
    else setTimeout(begin, 1)
  })
  const blockMs = performance.now() - start
  await sleep(CATCH_UP_MS)

  const [stall] = reader.metrics().stalls.recent.sort((a, b) => b.durationMs - a.durationMs)
  return {
    blockMs,
    stallMs: stall?.durationMs ?? 0,
    cause: stall?.cause ?? null,
    culprit: stall?.stack?.find(({ file }) => !/^node:|node_modules/.test(file))?.function ?? null,
    delayMs: delay.max / 1e6,
    datadogMs: datadog.stats().eventLoop.max / 1e6,
  }
}

module.exports = { runTrial }
