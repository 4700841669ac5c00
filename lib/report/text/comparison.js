'use strict'

const { blockersText } = require('./blockers')
const { changeCells, evidenceSentences, leadingChanges } = require('../../wording/changes')
const { number } = require('../../wording/format')
const { elided, indented, sections, table, wrapped } = require('./layout')

/**
 * @typedef {import('../../native/analysis').Change} Change
 * @typedef {import('../../native/analysis').Comparison} Comparison
 */

const LABEL_COLUMNS = 56

/** @type {(label: string, unit: string) => string} */
const rowName = (label, unit) => `  ${elided(label, LABEL_COLUMNS)}${unit && ` (${unit})`}`

/** @param {Change} change */
function changeRow (change) {
  const { unit, before, after, interval, margin, reading } = changeCells(change)
  const ratio = change.ratio === null ? '-' : `${number(change.ratio)}x`
  return [rowName(change.label, unit), before, after, ratio, interval, margin, reading]
}

/** @type {(title: string, rows: string[][]) => string[][]} */
const group = (title, rows) => rows.length > 0 ? [[title], ...rows] : []

/** @param {Comparison} comparison */
function changesText (comparison) {
  if (comparison.changes.length === 0) return []
  const { deciding, explaining, peaks, unlisted } = leadingChanges(comparison)
  const title = comparison.verdict === 'unchanged' ? 'Nearest to their margins' : 'Deciding figures'
  const rows = table([
    [title, 'before', 'after', 'ratio', 'change, 95% confidence', 'margin', ''],
    ...deciding.map(changeRow),
    ...group('Explaining figures', explaining.map(changeRow)),
    ...group('Maxima', peaks.map(({ label, unit, before, after }) => [rowName(label, unit), number(before), number(after)])),
  ], [0, 6])
  return sections(deciding.length > 0 ? rows : [], evidenceSentences(comparison, unlisted))
}

/** @param {Comparison} comparison */
function limitsText ({ limits }) {
  const rows = limits.map(({ metric, limit, value, route, exceeded }) => {
    const reading = value === null ? 'not measured' : exceeded ? 'exceeded' : 'met'
    return [`  ${metric}`, String(limit), value === null ? '-' : number(value), route ? `${reading} on ${route}` : reading]
  })
  return rows.length > 0 ? table([['Limits', 'limit', 'after', ''], ...rows], [0, 3]) : []
}

/** @param {Comparison} comparison */
function verdictText ({ verdict, summary, warnings }) {
  return sections(
    [`Verdict: ${verdict}`, ...indented(summary).flatMap((line) => wrapped(line))],
    warnings.flatMap((warning) => wrapped(`Warning: ${warning}`)),
  )
}

/** @param {Comparison} comparison */
function comparisonText (comparison) {
  const blockers = Object.entries({ 'New blockers': comparison.newBlockers, 'Blockers that grew': comparison.grownBlockers })
    .filter(([, list]) => list.length > 0)
    .map(([title, list]) => blockersText(title, list))
  return sections(verdictText(comparison), limitsText(comparison), changesText(comparison), ...blockers)
}

module.exports = { verdictText, comparisonText }
