'use strict'

const { basename, dirname } = require('node:path')
const { threadId } = require('node:worker_threads')
const { featuresToTry } = require('../config/features')
const { lazily } = require('../support/lazy')
const { GENERATIONS } = require('./generations')

const os = lazily(() => require('node:os'))

/** The name of the entry file. After `-e`, `argv` has only the user's own arguments, which stay out of recordings. */
function script () {
  const isEvaluated = process.execArgv.some((flag) => /^(-[ep]+|--eval|--print)(=|$)/.test(flag))
  return isEvaluated || typeof process.argv[1] !== 'string' ? null : Buffer.from(basename(process.argv[1])).toString()
}

/** Asked for only by what records, so that no other service pays for the module or makes the system call. */
const hostName = () => os().hostname()

/**
 * The configuration as src/monitor/settings.rs reads it.
 * @param {import('../config/options').Config} config
 * @param {ReturnType<typeof import('./listeners').createListeners>} listeners
 * @param {object[]} rules
 */
function nativeSettings (config, listeners, rules) {
  const hasLogger = config.logger !== null
  const reportAlerts = hasLogger || listeners.has('alert')
  const recordToLog = hasLogger && config.recordToLog
  const isRecording = recordToLog || config.record !== null
  return JSON.stringify({
    features: { ...featuresToTry(config.detail), routes: config.routes !== false, outcomes: true },
    isBudgeted: config.detail === 'auto',
    stallThresholdMs: config.stallThresholdMs,
    largeDrainMicrotasks: config.largeDrain.microtasks,
    largeDrainDurationMs: config.largeDrain.durationMs,
    hangAfterMs: config.hangAfterMs,
    hangOutput: config.hangOutput,
    ...GENERATIONS,
    logIntervalMs: hasLogger ? config.logIntervalMs : null,
    reportStalls: hasLogger || listeners.has('stall'),
    reportAlerts,
    alerts: reportAlerts || isRecording ? rules : [],
    mapSources: process.sourceMapsEnabled === true,
    ownDirectory: `${dirname(dirname(__dirname))}/`,
    record: config.record,
    recordToLog,
    recordIntervalMs: config.recordIntervalMs,
    origin: {
      host: isRecording ? hostName() : null,
      pid: process.pid, threadId, node: process.versions.node, script: script(), labels: config.labels,
      stallThresholdMs: config.stallThresholdMs,
    },
  })
}

module.exports = { hostName, nativeSettings }
