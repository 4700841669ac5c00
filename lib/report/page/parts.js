'use strict'

// The pieces that sections are built from.

const { html } = require('./html')
const { period } = require('./words')

/** @typedef {import('./html').Content} Content */

const NOT_MEASURED = 'not measured'
/** A zoom to an incident shows at least this much on each side of it. */
const CONTEXT_MS = 2000
const notMeasured = html`<span class="muted">${NOT_MEASURED}</span>`

/**
 * @template T
 * @param {T | null | undefined} value
 * @param {(value: T) => Content} show
 */
function measured (value, show) {
  return value === null || value === undefined ? notMeasured : show(value)
}

/**
 * Sentences are shared with the terminal, where backticks mark code. One inside a word is part of somebody's name.
 * @param {string} text
 */
function prose (text) {
  return text.split(/(?<=^|[\s(])`([^`]+)`(?=$|[\s.,;:)])/).map((part, index) => index % 2 === 1 ? html`<code>${part}</code>` : part)
}

/**
 * @param {string} title
 * @param {string} meaning
 * @param {Content[]} content
 */
function section (title, meaning, ...content) {
  return html`
<section id="${title.toLowerCase().replace(/\W+/g, '-')}">
<header><h2>${title}</h2><p>${prose(meaning)}</p></header>
${content}
</section>`
}

/** @param {Content[]} content */
function columns (...content) {
  return html`<div class="columns">${content}</div>`
}

/**
 * @param {string} title
 * @param {Content[]} content
 */
function folded (title, ...content) {
  return html`<details class="folded"><summary class="card"><b>${title}</b></summary>${content}</details>`
}

/**
 * Stands where there is nothing to draw or list.
 * @param {string} reason
 */
function nothing (reason) {
  return html`<p class="nothing">${prose(reason)}</p>`
}

/** @param {string} what */
function unmeasured (what) {
  return nothing(`${what} were ${NOT_MEASURED}. That needs \`detail: 'full'\` and a supported Node.`)
}

/**
 * Says so where a page has something only in coarser steps than the selection, or not at all.
 * @param {import('./view').View} view
 * @param {'work' | 'profile' | 'threads'} layer
 * @param {Content} content
 */
function coverage ({ selected }, layer, content) {
  const covered = selected?.covers[layer]
  if (covered === null) return nothing('The page has no room for this by time or process. Make a report of a shorter range, or of fewer processes.')
  return [covered ? html`<p class="coverage">Kept in coarser steps than the selection: this covers ${period(covered)}.
For finer ones, give <code>loopscope report</code> a <code>--since</code> and an <code>--until</code>.</p>` : null, content]
}

/**
 * @param {import('./view').View} view
 * @param {number} startedAt
 * @param {number} ms
 * @param {{ thread?: number, contextMs?: number }} [options]
 */
function zoomButton ({ selected }, startedAt, ms, { thread, contextMs = Math.max(ms, CONTEXT_MS) } = {}) {
  const [from, to] = [Math.floor((startedAt - contextMs) / 1000) * 1000, Math.ceil((startedAt + ms + contextMs) / 1000) * 1000]
  return selected ? html`<button class="link" data-from="${from}" data-to="${to}"${thread !== undefined && html` data-thread="${thread}"`}>Zoom to it</button>` : null
}

/**
 * @param {string} title
 * @param {string[]} sentences
 */
function notice (title, sentences) {
  const items = sentences.map((sentence) => html`<li>${prose(sentence)}</li>`)
  return items.length > 0 && html`<div class="notice" role="note"><h2>${title}</h2><ul>${items}</ul></div>`
}

/**
 * The first cell of each row is its heading. It may scroll, so it can take the focus. On a phone each cell is labelled.
 * @param {string} label
 * @param {Content[]} headings
 * @param {Content[][]} rows
 */
function table (label, headings, rows) {
  const labels = headings.map((heading) => typeof heading === 'string' ? heading : '')
  const row = (/** @type {Content[]} */ [name, ...cells]) => {
    return html`<tr><th scope="row">${name}</th>${cells.map((cell, at) => html`<td data-label="${labels[at + 1]}">${cell}</td>`)}</tr>\n`
  }
  return html`<div class="card scrolls" role="region" aria-label="${label}" tabindex="0"><table>
<thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody>
</table></div>`
}

/** @param {[name: string, value: Content, remark: Content][]} figures */
function tiles (figures) {
  const tile = (/** @type {typeof figures[0]} */ [name, value, remark]) => {
    return html`<div class="card"><dt>${name}</dt><dd class="figure">${value}</dd><dd>${remark}</dd></div>`
  }
  return html`<dl class="tiles">${figures.map(tile)}</dl>`
}

/**
 * The browser's script finds the chart in `data-chart`, and draws it.
 * @param {string} title
 * @param {import('./chart').Chart} chart
 */
function figure (title, chart) {
  if (chart.tracks.every(({ x }) => x.length === 0)) return nothing(`${title}: no turn of the loop was recorded.`)
  const json = JSON.stringify(chart, (_, value) => typeof value === 'number' ? Number(value.toFixed(6)) : value)
  return html`<figure class="card" data-chart="${json}"><figcaption>${title}</figcaption>
<noscript>Charts need JavaScript.</noscript></figure>`
}

module.exports = {
  NOT_MEASURED, notMeasured, measured, prose, section, columns, folded, nothing, unmeasured, coverage, zoomButton, notice, table, tiles, figure,
}
