'use strict'

// What the benchmarks mean by "everything on".

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

/** A directory that goes when this process does. */
function temporaryDirectory() {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-bench-'))
  process.on('exit', () => fs.rmSync(directory, { recursive: true, force: true }))
  return directory
}

/** A recording, beside the default detail and alert rules. It survives JSON, so a logger is not in it. */
function everythingOn() {
  return { record: temporaryDirectory() }
}

/**
 * Pays for serialising a record, as a real logger would.
 * @param {import('loopscope').LogRecord} record
 */
function discardingLogger(record) {
  JSON.stringify(record)
}

/**
 * Loads loopscope only when called, so that an unmonitored process can share a file with a monitored one.
 * @param {import('loopscope').Options} [options]
 */
function startMonitoring(options) {
  const loopscope = require('loopscope')
  loopscope.start(options)
  const { status, reason } = loopscope.metrics()
  // A monitor that is not measuring would meet every target.
  if (status !== 'running') throw new Error(`loopscope is ${status}: ${reason ?? 'is LOOPSCOPE=off set?'}`)
  return loopscope
}

/** @returns {import('./paired').Switch} */
function everythingSwitch() {
  const options = { ...everythingOn(), logger: discardingLogger }
  return { on: () => startMonitoring(options), off: () => require('loopscope').stop() }
}

module.exports = { temporaryDirectory, everythingOn, startMonitoring, everythingSwitch }
