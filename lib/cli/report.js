'use strict'

const { ExplainedError } = require('./errors')
const { refuseRecording, writePage } = require('./html')
const { print, printJson, say } = require('./output')
const { writeProfile } = require('./profile')
const { readProfiledReport, readReport } = require('./recordings')
const { MERGED_PHASES, reportText } = require('../report/text/report')
const { instant } = require('../wording/format')
const { rangeText } = require('../wording/range')

const NO_PROFILE = "--profile needs every interval to have one, which takes detail: 'full' on Linux x64"

/** @type {(report: import('../native/analysis').Report) => import('../native').ShownFigures & Pick<import('../../index').Metrics, 'status' | 'reason'>} */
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
async function report ({ paths, bounds, json, html, profile: target }) {
  if (html) refuseRecording(html)
  if (target) refuseRecording(target.file, 'profile')
  const options = { withDetail: Boolean(html) }
  const { merged, profile } = target ? readProfiledReport(paths, bounds, target.format, options) : { merged: readReport(paths, bounds, options) }
  refuseEmptyRange(merged)
  if (target && !profile) throw new Error(NO_PROFILE)
  if (json) {
    const { hangs, alerts } = merged
    await printJson({ ...toMetrics(merged), ...hangs.length > 0 && { hangs }, ...alerts.length > 0 && { alerts } })
    await say(merged.notes)
  } else {
    await print(reportText(merged))
  }
  if (html) await say(writePage(html, (pages) => pages.reportPage(merged)))
  if (target && profile) await say(writeProfile(target.file, profile))
  return 0
}

module.exports = { report }
