'use strict'

const { ExplainedError } = require('./errors')
const { refuseRecording, writePage } = require('./html')
const { print, printJson, say } = require('./output')
const { readReport } = require('./recordings')
const { MERGED_PHASES, reportText } = require('../report/text/report')
const { instant } = require('../wording/format')
const { rangeText } = require('../wording/range')

/** @type {(report: import('../native/analysis').Report) => import('../../index').Metrics} */
function toMetrics ({ features, figures }) {
  if (features.sixPhases) return { status: 'stopped', reason: null, ...figures }
  return { status: 'degraded', reason: MERGED_PHASES, ...figures }
}

/** @param {import('../native/analysis').Report} report */
function refuseEmptyRange ({ range, intervals }) {
  if (!range || intervals > 0) return
  throw new ExplainedError(`nothing was recorded ${rangeText(range)}`, [
    `The recording covers ${instant(range.recordedFrom)} to ${instant(range.recordedTo)} UTC.`,
    'A time is UTC unless it has an offset, as in 14:05+01:00, and a duration counts back from now.',
  ])
}

/** @param {import('./arguments').Report} command */
async function report ({ paths, bounds, json, html }) {
  if (html) refuseRecording(html)
  const merged = readReport(paths, bounds)
  refuseEmptyRange(merged)
  if (json) {
    const { hangs, alerts } = merged
    await printJson({ ...toMetrics(merged), ...hangs.length > 0 && { hangs }, ...alerts.length > 0 && { alerts } })
    await say(merged.notes)
  } else {
    await print(reportText(merged))
  }
  if (html) await say(writePage(html, (pages) => pages.reportPage(merged)))
  return 0
}

module.exports = { report }
