'use strict'

// The binary's reader, with progress shown and its findings worded.

const { loadAnalyser } = require('../native/binding')
const { wordedComparison } = require('../wording/findings')
const { wordedReport } = require('../wording/notes')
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
  return wordedReport(withProgress((onProgress) => loadAnalyser().report(paths, onProgress, JSON.stringify(bounds), withDetail)))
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
    const read = loadAnalyser().profiledReport(paths, onProgress, JSON.stringify(bounds), format, withDetail)
    profile = read.profile
    return read.report
  })
  return { merged: wordedReport(merged), profile }
}

/**
 * @param {string[]} before
 * @param {string[]} after
 * @param {Partial<import('./arguments').Criteria>} [criteria]
 * @returns {import('../native/analysis').Compared}
 */
function readComparison (before, after, criteria = {}) {
  const found = withProgress((onProgress) => loadAnalyser().compare(before, after, onProgress, JSON.stringify(criteria)))
  return { comparison: wordedComparison(found.comparison), before: wordedReport(found.before), after: wordedReport(found.after) }
}

module.exports = { readReport, readProfiledReport, readComparison }
