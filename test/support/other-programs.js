'use strict'

// For tests that run something other than this Node.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const { cleanEnv } = require('./child')

/** Test options that skip when a program is missing, except in CI, where the test then fails. */
function needs(program) {
  const missing = spawnSync(program, ['--version']).error !== undefined
  return { skip: missing && process.env.CI !== 'true' && `${program} is missing: .ci/install gets it` }
}

/** Runs a program to a clean exit, and gives its `stdout` and `stderr`. */
function runProgram(program, args, { cwd, env, timeoutMs = 60_000 }) {
  const options = { cwd, env: { ...cleanEnv(), ...env }, encoding: 'utf8', timeout: timeoutMs, killSignal: 'SIGKILL' }
  const { error, signal, status, stdout, stderr } = spawnSync(program, args, options)
  assert.equal(error ?? signal ?? status, 0, `${program} ended with ${error ?? signal ?? status}\n${stderr}`)
  return { stdout, stderr }
}

module.exports = { needs, runProgram }
