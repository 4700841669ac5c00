'use strict'

// For tests that run something other than this Node.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const path = require('node:path')
const { cleanEnv } = require('./child')

/** Test options that skip when something is missing, except in CI, where the test then fails. */
function skipWithout(what, present, command = '.ci/install') {
  return { skip: !present && process.env.CI !== 'true' && `${what} is missing: run ${command}` }
}

function needs(program, command) {
  return skipWithout(program, spawnSync(program, ['--version']).error === undefined, command)
}

/** Also gives `python`, the first one on PATH that has the module: Debian's packages serve only Debian's. */
function needsPythonModule(name) {
  const pythons = process.env.PATH.split(path.delimiter).map((directory) => path.join(directory, 'python3'))
  const python = pythons.find((program) => spawnSync(program, ['-c', `import ${name}`]).status === 0)
  return { ...skipWithout(`Python's ${name}`, python), python }
}

/** Runs a program to a clean exit, and gives its `stdout` and `stderr`. */
function runProgram(program, args, { cwd, env, timeoutMs = 60_000 }) {
  const options = { cwd, env: { ...cleanEnv(), ...env }, encoding: 'utf8', timeout: timeoutMs, killSignal: 'SIGKILL' }
  const { error, signal, status, stdout, stderr } = spawnSync(program, args, options)
  assert.equal(error ?? signal ?? status, 0, `${program} ended with ${error ?? signal ?? status}\n${stderr}`)
  return { stdout, stderr }
}

module.exports = { skipWithout, needs, needsPythonModule, runProgram }
