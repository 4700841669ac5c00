'use strict'

// The family that has a series for each function that keeps blocking, from src/export/blockers.rs.

/**
 * @typedef {{ function: string, file: string, seconds: number }} ExportedBlocker
 * @typedef {{ labels: Omit<ExportedBlocker, 'seconds'>, reading: import('./reading').Reading }} BlockerReading
 */

/** The same in both exporters, so that one query serves both. */
const BLOCKER_LABELS = ['function', 'file']

/** @type {import('./catalog').Family} */
const BLOCKERS = {
  prometheus: 'loopscope_blocker_seconds_total',
  otel: 'loopscope.blocker.time',
  type: 'counter',
  unit: 's',
  help: 'Time for which each function that keeps blocking has held the loop, estimated from samples.',
}

/** @type {(exported: ExportedBlocker) => BlockerReading} */
const readBlocker = ({ seconds, ...labels }) => ({ labels, reading: { [BLOCKERS.prometheus]: [seconds] } })

module.exports = { BLOCKER_LABELS, BLOCKERS, readBlocker }
