'use strict'

const { refuseRecording, writePage } = require('./html')
const { print, printJson, say } = require('./output')
const { readReport } = require('./recordings')
const { MERGED_PHASES, reportText } = require('../report/text/report')

/** @type {(report: import('../native/analysis').Report) => import('../../index').Metrics} */
function toMetrics ({ features, figures }) {
  if (features.sixPhases) return { status: 'stopped', reason: null, ...figures }
  return { status: 'degraded', reason: MERGED_PHASES, ...figures }
}

/** @param {import('./arguments').Report} command */
async function report ({ paths, json, html }) {
  if (html) refuseRecording(html)
  const merged = readReport(paths)
  if (json) {
    await printJson({ ...toMetrics(merged), ...merged.hangs.length > 0 && { hangs: merged.hangs } })
    await say(merged.notes)
  } else {
    await print(reportText(merged))
  }
  if (html) await say(writePage(html, (pages) => pages.reportPage(merged)))
  return 0
}

module.exports = { report }
