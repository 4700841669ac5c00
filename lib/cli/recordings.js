'use strict'

// The binary's reader, with progress shown.

const { loadBinding } = require('../native/binding')
const { startProgress } = require('./progress')

/** @param {(onProgress: (share: number) => void) => string} read */
function withProgress (read) {
  const progress = startProgress('Reading recordings')
  try {
    return JSON.parse(read(progress.update))
  } finally {
    progress.end()
  }
}

/** @type {(paths: string[], bounds?: import('./time').Bounds, options?: { withDetail?: boolean }) => import('../native/analysis').Report} */
function readReport (paths, bounds = {}, { withDetail = false } = {}) {
  return withProgress((onProgress) => loadBinding().report(paths, onProgress, JSON.stringify(bounds), withDetail))
}

/**
 * @param {string[]} paths
 * @param {import('./time').Bounds} bounds
 * @param {import('../../index').ProfileFormat} format
 * @returns {{ merged: import('../native/analysis').Report, profile?: Buffer }}
 */
function readProfiledReport (paths, bounds, format, { withDetail = false } = {}) {
  let profile
  const merged = withProgress((onProgress) => {
    const read = loadBinding().profiledReport(paths, onProgress, JSON.stringify(bounds), format, withDetail)
    profile = read.profile
    return read.report
  })
  return { merged, profile }
}

/**
 * @param {string[]} before
 * @param {string[]} after
 * @param {Partial<import('./arguments').Criteria>} [criteria]
 * @returns {import('../native/analysis').Compared}
 */
function readComparison (before, after, criteria = {}) {
  return withProgress((onProgress) => loadBinding().compare(before, after, onProgress, JSON.stringify(criteria)))
}

/**
 * A recording that the reader refuses, such as one of a newer version, is still a recording.
 * @param {string} file
 */
function isRecording (file) {
  const native = loadBinding()
  try {
    native.report([file], () => {})
    return true
  } catch (error) {
    return !(/** @type {Error} */ (error)).message.includes(': no loopscope records were found')
  }
}

module.exports = { readReport, readProfiledReport, readComparison, isRecording }
