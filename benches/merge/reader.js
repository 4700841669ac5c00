'use strict'

// Runs in a fresh process, whose age and peak memory are then those of one report.

const { loadAnalyser } = require('../../lib/native/binding')
const { wordedReport } = require('../../lib/wording/notes')

/** @param {string} directory */
function readAll(directory) {
  const { intervals, notes } = wordedReport(JSON.parse(loadAnalyser().report({ sources: [directory], selection: '{}' }, () => {}, false)))
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage()
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6
  return { intervals, notes, seconds: process.uptime(), cpuSeconds, peakBytes: maxRSS * 1024 }
}

module.exports = { readAll }
