'use strict'

const { dirname } = require('node:path')
const { threadId } = require('node:worker_threads')
const { featuresToTry } = require('../config/features')

/**
 * The configuration as src/monitor/settings.rs reads it.
 * @param {import('../config/options').Config} config
 * @param {ReturnType<typeof import('../monitor/listeners').createListeners>} listeners
 * @param {object[]} rules
 */
function nativeSettings (config, listeners, rules) {
  const hasLogger = config.logger !== null
  return JSON.stringify({
    features: { ...featuresToTry(config.detail), routes: config.routes !== false },
    stallThresholdMs: config.stallThresholdMs,
    largeDrainMicrotasks: config.largeDrain.microtasks,
    largeDrainDurationMs: config.largeDrain.durationMs,
    hangAfterMs: config.hangAfterMs,
    hangOutput: config.hangOutput,
    logIntervalMs: hasLogger ? config.logIntervalMs : null,
    reportStalls: hasLogger || listeners.has('stall'),
    alerts: hasLogger || listeners.has('alert') ? rules : [],
    mapSources: process.sourceMapsEnabled === true,
    ownDirectory: `${dirname(dirname(__dirname))}/`,
    record: config.record,
    recordIntervalMs: config.recordIntervalMs,
    origin: { pid: process.pid, threadId, node: process.versions.node, labels: config.labels },
  })
}

module.exports = { nativeSettings }
