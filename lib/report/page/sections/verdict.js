'use strict'

// A comparison's verdict, and the table of changes behind it.

const { changeCells, changeGroups, evidenceSentences } = require('../../../wording/changes')
const { capitalized, number } = require('../../../wording/format')
const { html } = require('../html')
const { prose, section, table } = require('../parts')

/**
 * @typedef {import('../../../native/analysis').Change} Change
 * @typedef {import('../../../native/analysis').Comparison} Comparison
 */

/** So that no verdict is told by colour alone. */
const SIGNS = { regressed: '▲', improved: '▼', unchanged: '=', inconclusive: '?' }
/** The bars reach from a sixteenth of the value before to sixteen times it. */
const MOST_DOUBLINGS = 4

/** @param {import('../../../native/analysis').Verdict} verdict */
function sign (verdict) {
  return html`<span class="sign" aria-hidden="true">${SIGNS[verdict]}</span>`
}

/** @param {Comparison} comparison */
function verdict ({ verdict, summary }) {
  return html`
<section id="verdict" class="card verdict ${verdict}">
<h1>${sign(verdict)}${capitalized(verdict)}</h1>
<ul>${summary.map((sentence) => html`<li>${prose(sentence)}</li>`)}</ul>
</section>`
}

/**
 * The ratio and its interval on a logarithmic scale, with no change in the middle.
 * @param {Change} change
 */
function intervalBar ({ before, after, low, high, ratio, verdict }) {
  const x = (/** @type {number} */ value) => {
    const doublings = Math.log2(Math.max(value / before, 2 ** -MOST_DOUBLINGS))
    return (64 + 60 * Math.min(doublings / MOST_DOUBLINGS, 1)).toFixed(1)
  }
  return html`<svg class="interval ${verdict}" viewBox="0 0 128 20" aria-hidden="true">
<path class="zero" d="M64 0V20"/>${ratio !== null &&
  html`<path d="M${x(before + low)} 10H${x(before + high)}"/><circle cx="${x(after)}" cy="10" r="4"/>`}</svg>`
}

/** @param {Change} change */
function changeRow (change) {
  const { label, ratio, verdict, decides } = change
  const cells = changeCells(change)
  const unit = cells.unit === 'ms' ? ' ms' : cells.unit
  return [
    label,
    decides ? html`<span class="badge ${verdict}">${sign(verdict)}${cells.reading}</span>` : cells.reading,
    cells.before + unit,
    cells.after + unit,
    [ratio === null ? change.after > 0 && 'from zero' : `×${number(ratio)}`, intervalBar(change)],
    `${cells.interval}${unit}${decides ? `; margin ${cells.margin}` : ''}`,
  ]
}

/** @type {(title: string, list: Change[]) => ReturnType<typeof table> | false} */
function group (title, list) {
  const headings = [title, 'Reading', 'Before', 'After', 'Ratio', 'Difference, 95% confidence']
  return list.length > 0 && table(title, headings, list.map(changeRow))
}

/** @param {Comparison} comparison */
function changes (comparison) {
  const { deciding, setAside, explaining } = changeGroups(comparison)
  const peaks = comparison.peaks.map(({ label, unit, before, after }) => [label, ...[before, after].map((value) => `${number(value)} ${unit}`)])
  return comparison.changes.length > 0 && [section(
    'Changes',
    ['A change counts when it is both certain and large enough to matter.', ...evidenceSentences(comparison)].join(' '),
    group('Decides the verdict', deciding),
    group('Set aside', setAside),
    group('Explains it', explaining),
  ), peaks.length > 0 && section('Maxima', 'One event sets each, so they decide nothing.', table('Maxima', ['Figure', 'Before', 'After'], peaks))]
}

module.exports = { verdict, changes }
