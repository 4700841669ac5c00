'use strict'

const { blockersText } = require('./blockers')
const { counted, number, signed } = require('../../wording/format')
const { indented, sections, table } = require('./layout')

/** @typedef {import('../../native/analysis').Comparison} Comparison */

/** @param {import('../../native/analysis').Change} change */
function changeRow ({ label, unit, before, after, ratio, low, high, verdict }) {
  return [
    `  ${label}${unit && ` (${unit})`}`,
    number(before),
    number(after),
    ratio === null ? '-' : `${number(ratio)}x`,
    `${signed(low)} to ${signed(high)}`,
    verdict === 'unchanged' ? '' : verdict,
  ]
}

/** @param {Comparison} comparison */
function changesText ({ changes, evidence }) {
  if (changes.length === 0) return []
  const rows = table([
    ['Deciding figures', 'before', 'after', 'ratio', 'change, 95% confidence', ''],
    ...changes.filter((change) => change.decides).map(changeRow),
    ['Explaining figures'],
    ...changes.filter((change) => !change.decides).map(changeRow),
  ], [0, 5])
  const unit = evidence.unit === 'run' ? 'run' : 'time slice'
  return [...rows, '', `Evidence: ${counted(evidence.before, unit)} before, ${number(evidence.after)} after.`]
}

/** @param {Comparison} comparison */
function verdictText ({ verdict, summary, warnings }) {
  return sections([`Verdict: ${verdict}`, ...indented(summary)], warnings.map((warning) => `Warning: ${warning}`))
}

/** @param {Comparison} comparison */
function comparisonText (comparison) {
  const { newBlockers } = comparison
  const blockers = newBlockers.length > 0 ? blockersText('New blockers', newBlockers) : []
  return sections(verdictText(comparison), changesText(comparison), blockers)
}

module.exports = { verdictText, comparisonText }
