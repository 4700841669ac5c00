'use strict'

// A comparison's verdict, and the table of changes behind it.

const { capitalized, counted, number, signed } = require('../../../wording/format')
const { html } = require('../html')
const { section, table } = require('../parts')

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
<ul>${summary.map((sentence) => html`<li>${sentence}</li>`)}</ul>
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
  const { label, before, after, ratio, low, high, verdict } = change
  const unit = change.unit && ` ${change.unit}`
  return [
    label,
    html`<span class="badge ${verdict}">${sign(verdict)}${verdict}</span>`,
    number(before) + unit,
    number(after) + unit,
    [ratio === null ? after > 0 && 'from zero' : `×${number(ratio)}`, intervalBar(change)],
    `${signed(low)} to ${signed(high)}${unit}`,
  ]
}

/** @param {Comparison} comparison */
function changes ({ changes, evidence: { unit, before, after } }) {
  const group = (/** @type {string} */ title, /** @type {boolean} */ decides) => {
    const headings = [title, 'Verdict', 'Before', 'After', 'Ratio', 'Difference, 95% confidence']
    return table(title, headings, changes.filter((change) => change.decides === decides).map(changeRow))
  }
  const noun = unit === 'run' ? 'run' : 'time slice'
  return changes.length > 0 && section(
    'Changes',
    `Typical values, from ${counted(before, noun)} before and ${number(after)} after. ` +
      'A change counts when it is both certain and large enough to matter.',
    group('Decides the verdict', true),
    group('Explains it', false),
  )
}

module.exports = { verdict, changes }
