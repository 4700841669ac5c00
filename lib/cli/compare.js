'use strict'

const { refuseRecording, writePage } = require('./html')
const { print, printJson, say } = require('./output')
const { readComparison } = require('./recordings')
const { comparisonText } = require('../report/text/comparison')

const EXIT_CODES = { improved: 0, unchanged: 0, regressed: 1, inconclusive: 2 }

/** @param {import('./arguments').Compare} command */
async function compare ({ before, after, json, html }) {
  if (html) refuseRecording(html)
  const compared = readComparison(before, after)
  const { comparison } = compared
  await (json ? printJson(comparison) : print(comparisonText(comparison)))
  if (html) await say(writePage(html, (pages) => pages.comparisonPage(compared)))
  return EXIT_CODES[comparison.verdict]
}

module.exports = { compare }
