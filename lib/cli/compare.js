'use strict'

const { refuseRecording, writePage } = require('./html')
const { print, printJson, say } = require('./output')
const { readComparison } = require('./recordings')
const { comparisonText } = require('../report/text/comparison')

const EXIT_CODES = { improved: 0, unchanged: 0, regressed: 1, inconclusive: 2 }

/**
 * @param {import('../native/analysis').Compared | Pick<import('../native/analysis').Compared, 'comparison'>} compared
 * @param {import('./arguments').Formats} formats
 * @returns {Promise<number>} the exit code
 */
async function showComparison (compared, { json, html }) {
  const { comparison } = compared
  await (json ? printJson(comparison) : print(comparisonText(comparison)))
  if (html) await say(writePage(html, (pages) => 'before' in compared ? pages.comparisonPage(compared) : pages.verdictPage(comparison)))
  return EXIT_CODES[comparison.verdict]
}

/** @param {import('./arguments').Compare} command */
async function compare ({ before, after, warmupMs, limits, json, html }) {
  if (html) refuseRecording(html)
  return showComparison(readComparison(before, after, { warmupMs, limits }), { json, html })
}

module.exports = { compare, showComparison }
