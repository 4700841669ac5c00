'use strict'

// node benches/soak.js [--minutes 10]
//
// Runs the example under mixed load with everything on. Exits 1 if a request fails or anything grows.

const fs = require('node:fs')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { runLoad, startService } = require('../examples/sso/harness')
const { everythingOn } = require('./support/monitoring')
const { readFootprint } = require('./support/proc')
const { megabytes, printMachine, printRows, progress, whole } = require('./support/report')
const { positiveNumber, runScript } = require('./support/script')
const { median, sum } = require('./support/statistics')

/** @typedef {ReturnType<typeof readFootprint>} Footprint */

// Shares of the run. Before the first, V8 is still sizing its heap.
const EARLY = [0.3, 0.5]
const LATE = [0.75, 0.95]
// Medians of a garbage-collected process differ by about this much with no leak.
const RSS_TOLERANCE_BYTES = 5e6
// Left alone, V8 resizes its heap by 20 MB as the machine's load changes, which would hide a leak or feign one.
const STEADY_HEAP = ['--max-semi-space-size=2', '--expose-gc', '--require', require.resolve('./support/collect')]
const PROGRESS_EVERY_MS = 30_000
const MINUTES = { least: 0.1, most: 60 }

/**
 * @param {string} measure
 * @param {number[]} samples
 * @param {number} tolerance
 * @param {(value: number) => string} format
 * @returns {import('./support/report').Row}
 */
function growthRow(measure, samples, tolerance, format) {
  const [early, late] = [EARLY, LATE].map((span) => {
    return median(samples.slice(...span.map((share) => Math.round(share * samples.length))))
  })
  return {
    measure,
    ours: `${format(early)} early, ${format(late)} late`,
    target: tolerance === 0 ? 'no growth' : `growth ≤ ${format(tolerance)}`,
    met: late - early <= tolerance,
  }
}

/**
 * @param {import('../examples/sso/harness').Service} service
 * @param {number} seconds
 */
async function watchUnderLoad(service, seconds) {
  /** @type {Footprint[]} */
  const samples = []
  let reportAtMs = PROGRESS_EVERY_MS
  const load = await runLoad({
    port: service.port,
    seconds,
    onProgress({ elapsedMs, requests }) {
      // A service that has died shows as failed requests.
      if (!fs.existsSync(`/proc/${service.pid}`)) return
      const footprint = readFootprint(service.pid)
      samples.push(footprint)
      if (elapsedMs < reportAtMs) return
      reportAtMs += PROGRESS_EVERY_MS
      progress(`${whole(elapsedMs / 1000)} s: ${whole(requests)} requests, RSS ${megabytes(footprint.rssBytes)}`)
    },
  })
  const status = await service.metrics().then((metrics) => metrics.status, () => 'no answer')
  return { samples, load, status }
}

runScript(async () => {
  const { values } = parseArgs({ options: { minutes: { type: 'string', default: '10' } } })
  const minutes = positiveNumber('minutes', values.minutes)
  if (minutes < MINUTES.least || minutes > MINUTES.most) {
    throw new RangeError(`--minutes must be from ${MINUTES.least} to ${MINUTES.most}; got ${minutes}`)
  }

  printMachine()
  const options = everythingOn()
  // The await style's large drains keep the stack sampler at work; short intervals bring out a leak in each.
  const loopscope = { ...options, logIntervalMs: 1000, recordIntervalMs: 1000 }
  const service = await startService({ style: 'await', loopscope, execArgv: STEADY_HEAP })
  const { samples, load, status } = await watchUnderLoad(service, Math.round(minutes * 60)).finally(service.stop)
  const { code, signal } = await service.stop()
  const recorded = sum(fs.readdirSync(options.record).map((name) => fs.statSync(path.join(options.record, name)).size))

  const rows = [
    {
      measure: `Failed requests in ${minutes} min`,
      ours: `${whole(load.failures)}, with ${whole(load.requests)} answered`,
      target: 'none',
      met: load.failures === 0,
    },
    growthRow('Median RSS', samples.map(({ rssBytes }) => rssBytes), RSS_TOLERANCE_BYTES, megabytes),
    growthRow('Median threads', samples.map(({ threads }) => threads), 0, whole),
    growthRow('Median descriptors', samples.map(({ descriptors }) => descriptors), 0, whole),
    { measure: 'Status at the end', ours: status, target: 'running', met: status === 'running' },
    { measure: 'Recorded', ours: `${whole(recorded)} bytes`, target: 'some', met: recorded > 0 },
    { measure: 'Exit of the service', ours: String(signal ?? code), target: '0', met: code === 0 },
  ]
  printRows(rows)
  if (rows.some(({ met }) => !met)) process.exitCode = 1
})
