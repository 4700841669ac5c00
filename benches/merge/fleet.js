'use strict'

// The recordings of a fleet, made from the intervals of one real process.

const { randomInt } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { pipeline } = require('node:stream/promises')
const { runLoad, startService } = require('../../examples/sso/harness')
const { temporaryDirectory } = require('../support/monitoring')

const PROCESSES = 50
const INTERVAL_MS = 10_000
const LOAD_SECONDS = 30

/** @typedef {{ from: number, to: number, origin: object, stalls: { recent: { startedAt: number }[] } }} Interval */

/**
 * The await style has stalls and blockers, which make for the longest lines.
 * @param {import('loopscope').Options} [options]
 * @returns {Promise<Interval[]>}
 */
async function recordExample(options) {
  const record = path.join(temporaryDirectory(), 'example.ndjson')
  const service = await startService({ style: 'await', loopscope: { record, recordIntervalMs: INTERVAL_MS, ...options } })
  await runLoad({ port: service.port, seconds: LOAD_SECONDS }).finally(service.stop)
  // The last interval was cut short by the exit.
  return fs.readFileSync(record, 'utf8').trimEnd().split('\n').slice(0, -1).map((line) => JSON.parse(line))
}

/**
 * @param {Interval[]} samples
 * @param {number} pid
 * @param {number} count
 */
function* linesOfProcess(samples, pid, count) {
  const run = pid.toString(16).padStart(16, '0')
  for (let seq = 0; seq < count; seq++) {
    // In no order, since a cycle would compress as no real recording does.
    const sample = samples[randomInt(samples.length)]
    const from = samples[0].from + (seq + pid / PROCESSES) * INTERVAL_MS
    const recent = sample.stalls.recent.map((stall) => ({ ...stall, startedAt: stall.startedAt - sample.from + from }))
    const own = { run, seq, from, to: from + INTERVAL_MS, origin: { ...sample.origin, pid } }
    yield `${JSON.stringify({ ...sample, ...own, stalls: { ...sample.stalls, recent } })}\n`
  }
}

/**
 * Writes one file for each process into a temporary directory.
 * @param {Interval[]} samples
 * @param {number} intervals a multiple of PROCESSES
 */
async function writeFleet(samples, intervals) {
  const directory = temporaryDirectory()
  let bytes = 0
  for (let pid = 1; pid <= PROCESSES; pid++) {
    const file = fs.createWriteStream(path.join(directory, `${pid}.ndjson`))
    await pipeline(linesOfProcess(samples, pid, intervals / PROCESSES), file)
    bytes += file.bytesWritten
  }
  return { directory, bytes }
}

module.exports = { PROCESSES, LOAD_SECONDS, recordExample, writeFleet }
