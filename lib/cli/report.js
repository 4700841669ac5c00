'use strict'

const { ExplainedError } = require('./errors')
const { refuseRecording, writePage } = require('./html')
const { print, printJson, say } = require('./output')
const { writeProfile } = require('./profile')
const { readProfiledReport, readReport } = require('./recordings')
const { fetchSources } = require('./sources')
const { MERGED_PHASES, reportText } = require('../report/text/report')
const { instant } = require('../wording/format')
const { rangeText } = require('../wording/range')

const NO_PROFILE = "--profile needs every interval to have one, which takes detail: 'full' on Linux"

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
async function report ({ paths, bounds, where, json, html, profile: target }) {
  if (html) refuseRecording(html)
  if (target) refuseRecording(target.file, 'profile')
  const [sources, selection, options] = [await fetchSources(paths), { ...bounds, where }, { withDetail: Boolean(html) }]
  const { merged, profile } = target
    ? readProfiledReport(sources, selection, target.format, options)
    : { merged: readReport(sources, selection, options) }
  refuseEmptyRange(merged)
  if (target && !profile) throw new Error(NO_PROFILE)
  if (json) {
    const { hosts, hangs, alerts } = merged
    const lists = Object.entries({ hosts, hangs, alerts }).filter(([, list]) => list.length > 0)
    await printJson({ ...toMetrics(merged), ...Object.fromEntries(lists) })
    await say(merged.notes)
  } else {
    await print(reportText(merged))
  }
  if (html) await say(writePage(html, (pages) => pages.reportPage(merged)))
  if (target && profile) await say(writeProfile(target.file, profile))
  return 0
}

module.exports = { report }
