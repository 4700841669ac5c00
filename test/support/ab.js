'use strict'

// Runs `loopscope ab` on the service and the load in fixtures/ab.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { tempDir } = require('./child')
const { start } = require('./cli')

const script = (name) => (args = '') => `"${process.execPath}" "${require.resolve(`../fixtures/ab/${name}`)}" ${args}`
const service = script('service')
const load = script('load')

/** Starts ab in a new directory, which is also its temporary one. A flag is `true`, a value, or `undefined` for none. */
function startAb(flags, { cwd = tempDir(), env } = {}) {
  const all = { before: service(), after: service(), load: load(100), record: 'out', ...flags }
  const args = Object.entries(all).filter(([, value]) => value !== undefined)
    .map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`))
  return start(['ab', ...args], { cwd, env: { TMPDIR: cwd, ...env }, timeoutMs: 120_000 })
}

const runAb = (flags, settings) => startAb(flags, settings).ended

const textOf = ({ cwd }, file) => fs.readFileSync(path.join(cwd, file), 'utf8')

const pidsOf = (app) => (fs.existsSync(path.join(app.cwd, 'pids')) ? textOf(app, 'pids').trim().split('\n') : [])

/** A zombie is not running, and in a container may never be reaped. */
function isRunning(pid) {
  if (process.platform !== 'linux') return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString().trim())
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

function assertNothingLeft(app) {
  assert.notDeepEqual(pidsOf(app), [], app.stderr)
  assert.deepEqual(pidsOf(app).filter(isRunning), [])
}

module.exports = { service, load, startAb, runAb, textOf, pidsOf, isRunning, assertNothingLeft }
