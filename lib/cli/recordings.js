'use strict'

// The binary's reader, with progress shown and its findings worded.

const { loadAnalyser } = require('../native/binding')
const { wordedComparison } = require('../wording/findings')
const { wordedReport } = require('../wording/notes')
const { startProgress } = require('./progress')

/**
 * @typedef {import('../native/analysis').Source} Source
 * @typedef {import('./time').Bounds & { where?: import('./arguments').Label[] }} Selection
 * @typedef {Source[] | { sources: Source[], where?: Selection['where'], bounds?: import('./time').Bounds }} Side
 */

/** @type {(sources: Source[], selection: Selection) => import('../native/analysis').Input} */
const inputOf = (sources, selection) => ({ sources, selection: JSON.stringify(selection) })

/** @param {Side} side */
const inputOfSide = (side) => Array.isArray(side) ? inputOf(side, {}) : inputOf(side.sources, { ...side.bounds, where: side.where })

/** @param {(onProgress: (share: number) => void) => string} read */
function withProgress (read) {
  const progress = startProgress('Reading recordings')
  try {
    return JSON.parse(read(progress.update))
  } finally {
    progress.end()
  }
}

/** @type {(sources: Source[], selection?: Selection, options?: { withDetail?: boolean }) => import('../native/analysis').Report} */
function readReport (sources, selection = {}, { withDetail = false } = {}) {
  return wordedReport(withProgress((onProgress) => loadAnalyser().report(inputOf(sources, selection), onProgress, withDetail)))
}

/**
 * @param {Source[]} sources
 * @param {Selection} selection
 * @param {import('../../index').ProfileFormat} format
 * @returns {{ merged: import('../native/analysis').Report, profile?: Buffer }}
 */
function readProfiledReport (sources, selection, format, { withDetail = false } = {}) {
  let profile
  const merged = withProgress((onProgress) => {
    const read = loadAnalyser().profiledReport(inputOf(sources, selection), onProgress, format, withDetail)
    profile = read.profile
    return read.report
  })
  return { merged: wordedReport(merged), profile }
}

/**
 * @param {Side} before
 * @param {Side} after
 * @param {Partial<import('./arguments').Criteria> & { fleet?: {} }} [criteria] with `fleet`, the sides ran at the same time
 * @returns {import('../native/analysis').Compared}
 */
function readComparison (before, after, criteria = {}) {
  const found = withProgress((onProgress) => loadAnalyser().compare(inputOfSide(before), inputOfSide(after), onProgress, JSON.stringify(criteria)))
  return { comparison: wordedComparison(found.comparison), before: wordedReport(found.before), after: wordedReport(found.after) }
}

module.exports = { readReport, readProfiledReport, readComparison }
