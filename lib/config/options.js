'use strict'

const fs = require('node:fs')
const path = require('node:path')
const { DEFAULT_RULES, checkRules } = require('./alert-rules')
const { invalid, numberIn, text, object, fields } = require('./checks')
const { pendingDirectory, variable } = require('./environment')
const { warn } = require('../support/guard')
const { absolutePath } = require('./paths')

/** @typedef {import('../../index').Options} Options */
/**
 * @typedef {Required<Omit<Options, 'largeDrain' | 'alerts' | 'baseline' | 'record'>> & {
 *   largeDrain: { microtasks: number, durationMs: number },
 *   alerts: import('./alert-rules').Rule[],
 *   baseline: string[],
 *   record: { file: string } | { directory: string } | null,
 * }} Config
 */

const DAY_MS = 86_400_000
/** Labels go into every recorded line, which has a size limit. */
const MOST_LABEL_CHARS = 16_384
const RESERVED_LABELS = ['event', 'pid', 'threadId']

/** @type {Config} */
const DEFAULTS = {
  logger: null,
  logIntervalMs: 60_000,
  labels: {},
  detail: 'auto',
  routes: true,
  stallThresholdMs: 50,
  largeDrain: { microtasks: 1000, durationMs: 10 },
  hangAfterMs: 5000,
  hangOutput: 2,
  alerts: DEFAULT_RULES,
  baseline: [],
  record: null,
  recordToLog: false,
  recordIntervalMs: 10_000,
}

const CHECKS = {
  /** @type {(value: any, name: string) => Config['logger']} */
  logger (value, name) {
    const isLogger = typeof value?.info === 'function' && typeof value.warn === 'function'
    if (value === null || isLogger || typeof value === 'function') return value
    throw invalid(TypeError, name, 'a function, a logger with info() and warn(), or null', value)
  },
  logIntervalMs: numberIn(10, DAY_MS),
  /** @type {(value: unknown, name: string) => Config['labels']} */
  labels (value, name) {
    const labels = Object.fromEntries(Object.entries(object(value, name)).map(([key, label]) => {
      if (RESERVED_LABELS.includes(key)) throw new RangeError(`loopscope: ${name}.${key} is set by loopscope itself`)
      if (typeof label !== 'string') throw invalid(TypeError, `${name}.${key}`, 'a string', label)
      // Half of a surrogate pair cannot cross into Rust; the round trip replaces it.
      return [Buffer.from(key).toString(), Buffer.from(label).toString()]
    }))
    const size = JSON.stringify(labels).length
    if (size > MOST_LABEL_CHARS) throw invalid(RangeError, `the size of ${name}`, `at most ${MOST_LABEL_CHARS} characters`, size)
    return labels
  },
  /** @type {(value: unknown, name: string) => Config['detail']} */
  detail (value, name) {
    if (value === 'auto' || value === 'full' || value === 'phases') return value
    throw invalid(typeof value === 'string' ? RangeError : TypeError, name, "'auto', 'full' or 'phases'", value)
  },
  /** @type {(value: unknown, name: string) => Config['routes']} */
  routes (value, name) {
    if (typeof value === 'boolean' || value === 'async-hooks') return value
    throw invalid(typeof value === 'string' ? RangeError : TypeError, name, "true, false or 'async-hooks'", value)
  },
  stallThresholdMs: numberIn(1, DAY_MS),
  /** @type {(value: unknown, name: string) => Options['largeDrain']} */
  largeDrain: (value, name) => fields(value, name, {
    microtasks: numberIn(1, Number.MAX_SAFE_INTEGER, { whole: true }),
    durationMs: numberIn(0.001, DAY_MS),
  }),
  hangAfterMs: numberIn(10, DAY_MS),
  /** @type {(value: unknown, name: string) => Config['hangOutput']} */
  hangOutput (value, name) {
    if (value === null) return null
    if (typeof value === 'number') return numberIn(0, 2 ** 31 - 1, { whole: true })(value, name)
    if (typeof value === 'string') return absolutePath(text(value, name))
    throw invalid(TypeError, name, 'a file descriptor, a path or null', value)
  },
  alerts: checkRules,
  /** @type {(value: unknown, name: string) => Config['baseline']} */
  baseline: (value, name) => [value].flat().map((each) => absolutePath(text(each, name))),
  /** @type {(value: unknown, name: string) => Config['record']} */
  record (value, name) {
    if (value === null) return null
    const given = text(value, name)
    // A path that ends in "/." exists only if it is a directory.
    return given.endsWith('/') || fs.existsSync(`${given}/.`) ? { directory: absolutePath(given) } : { file: absolutePath(given) }
  },
  /** @type {(value: unknown, name: string) => boolean} */
  recordToLog (value, name) {
    if (typeof value === 'boolean') return value
    throw invalid(TypeError, name, 'true or false', value)
  },
  recordIntervalMs: numberIn(100, DAY_MS),
}

/**
 * Returns a new configuration, or throws an error that names the option.
 * @param {Config} config
 * @param {unknown} options
 * @returns {Config}
 */
function applyOptions (config, options) {
  const changes = fields(options, 'options', CHECKS, '')
  if (changes.recordToLog && { ...config, ...changes }.logger === null) throw new TypeError('loopscope: recordToLog needs a logger')
  return { ...config, ...changes, largeDrain: { ...config.largeDrain, ...changes.largeDrain } }
}

/** The configuration that `require('loopscope')` starts with. */
function initialConfig () {
  const given = variable('LOOPSCOPE_RECORD')
  const record = given && pendingDirectory && !path.isAbsolute(given) ? path.join(pendingDirectory, given) : given
  const config = applyOptions(DEFAULTS, { detail: ['phases', 'full'].find((detail) => detail === variable('LOOPSCOPE')) })
  try {
    return applyOptions(config, { record: record || null })
  } catch (error) {
    // Node's permission model throws here, and loading must never stop the application.
    warn(`LOOPSCOPE_RECORD is ignored: ${/** @type {Error} */ (error).message}`)
    return config
  }
}

module.exports = { applyOptions, initialConfig }
