'use strict'

// The environment that the application is meant to have, which `process.env` need not show. In cluster mode PM2 preloads
// modules first, and only then unpacks an app's `env` and `cwd` from the JSON in `pm2_env`. A worker can be given an `env`
// of its own, and the off switches must reach it all the same.

const { readFileSync } = require('node:fs')
const threads = require('node:worker_threads')

/** @typedef {Record<string, string | undefined>} Variables */

/** Node hands each new worker a copy of what its parent has stored under this key. */
const SWITCHES_KEY = 'loopscope:switches'

/** @type {(variables: Variables) => Record<string, unknown> | null} */
function pendingFromPm2 (variables) {
  try {
    return JSON.parse(variables.pm2_env ?? 'null')
  } catch {
    return null
  }
}

/** @type {(variables: Variables, name: string) => string | undefined} */
function lookUp (variables, name) {
  const value = pendingFromPm2(variables)?.[name]
  return value === undefined ? variables[name] : String(value)
}

/** @returns {Variables} */
function variablesAtLaunch () {
  try {
    const entries = readFileSync('/proc/self/environ', 'utf8').split('\0')
    return Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s)))
  } catch {
    return {}
  }
}

/**
 * A worker can switch off more than its parent has, but never less.
 * @returns {Variables}
 */
function readSwitches () {
  const stored = /** @type {Variables | undefined} */ (threads.getEnvironmentData?.(SWITCHES_KEY))
  const sources = [process.env, threads.isMainThread ? {} : stored ?? variablesAtLaunch()]
  const valuesOf = (/** @type {string} */ name) => sources.map((variables) => lookUp(variables, name))
  return {
    LOOPSCOPE: ['off', 'phases', 'full'].find((mode) => valuesOf('LOOPSCOPE').includes(mode)),
    LOOPSCOPE_DISABLE: valuesOf('LOOPSCOPE_DISABLE').filter(Boolean).join(),
  }
}

const switches = readSwitches()
threads.setEnvironmentData?.(SWITCHES_KEY, switches)

/** @param {string} name */
const variable = (name) => name in switches ? switches[name] : lookUp(process.env, name)

const pendingCwd = pendingFromPm2(process.env)?.pm_cwd
/** The directory that PM2 is about to change to, if it is. */
const pendingDirectory = typeof pendingCwd === 'string' ? pendingCwd : null

module.exports = { variable, pendingDirectory }
