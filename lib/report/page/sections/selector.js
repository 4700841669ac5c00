'use strict'

// The controls that narrow a report, and the sentence on what they have selected.

const { duration } = require('../../../wording/format')
const { html } = require('../html')
const { period } = require('../words')

/** @param {string[]} threads their names */
function selectorBar (threads) {
  const options = threads.map((name, thread) => html`<option value="${thread}">${name}</option>`)
  return html`<form id="selector" class="card controls" aria-label="Selection">
${threads.length > 0 && html`<label>Process <select name="thread"><option value="">All</option>${options}</select></label>`}
<label>From <input name="from" size="21" spellcheck="false" autocomplete="off"></label>
<label>To <input name="to" size="21" spellcheck="false" autocomplete="off"></label>
<span class="buttons"><button>Show</button> <button type="button" name="out">Zoom out</button>
<button type="button" name="all">Everything</button></span>
<p role="status"></p></form>`
}

/** @param {import('../view').View} view */
function selectionWords ({ figures, selected, timeline }) {
  if (!selected?.isPart) return 'Drag across a chart to zoom in. The figures and tables follow. Times are UTC.'
  if (timeline.length === 0) return 'No turn of the loop was recorded there.'
  return `Showing ${period(figures)} UTC (${duration(figures.to - figures.from)}), the whole steps that cover the selection. ` +
    'Percentiles are within about 3%.'
}

module.exports = { selectorBar, selectionWords }
