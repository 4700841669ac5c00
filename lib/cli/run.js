'use strict'

const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { loadAgent, loadAnalyser } = require('../native/binding')
const { openDestination } = require('./destination')
const { say } = require('./output')
const { refuseIfRestricted } = require('./permissions')
const { readReport } = require('./recordings')
const { dieOf, relaySignals } = require('./signals')
const { watched } = require('./watched')
const { reportText } = require('../report/text/report')

/** @typedef {import('./destination').Destination} Destination */

// As in a shell.
const NOT_EXECUTABLE = 126
const NOT_FOUND = 127

const NOTHING_RECORDED = 'loopscope: nothing was recorded. The command ran no Node program, was killed in its first ' +
  'second, cleared its environment, has LOOPSCOPE=off, or turns on the permission model in a script of its own.'

/**
 * Never throws, since the exit code is the program's.
 * @param {Destination} destination
 */
async function describe (destination) {
  try {
    const recordings = await destination.added()
    return recordings.length > 0 ? ['', ...reportText(readReport(recordings))] : [NOTHING_RECORDED]
  } catch (error) {
    return [`loopscope: there is no report: ${/** @type {Error} */ (error).message}`]
  }
}

/**
 * @param {string[]} program
 * @param {Destination} destination
 * @returns {Promise<number | NodeJS.Signals>} how the program ended
 */
async function watch (program, destination) {
  const { command, args, env, notice } = watched(program, destination)
  if (notice.length > 0) await say(notice)
  /** @type {import('node:child_process').ChildProcess} */
  let child
  const stopRelaying = relaySignals((signal) => child.kill(signal))
  try {
    child = spawn(command, args, { stdio: 'inherit', env })
    const [code, signal] = await once(child, 'exit')
    await say(await describe(destination))
    return signal ?? code
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error)
    await say([`loopscope: ${command} ${code === 'ENOENT' ? 'was not found' : `cannot be run (${code})`}`])
    return code === 'ENOENT' ? NOT_FOUND : NOT_EXECUTABLE
  } finally {
    stopRelaying()
  }
}

/** @param {import('./arguments').Run} command */
async function run ({ record, program }) {
  refuseIfRestricted()
  // Without the binary the program would run unwatched.
  loadAgent()
  loadAnalyser()
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-run-'))
  let ending
  try {
    // A file, since a process that outlives the program would make a directory again and fill it for ever.
    ending = await watch(program, openDestination(record ?? path.join(scratch, 'run.ndjson'), scratch))
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true })
  }
  return typeof ending === 'number' ? ending : dieOf(ending)
}

module.exports = { run }
