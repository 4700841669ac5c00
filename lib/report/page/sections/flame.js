'use strict'

// The frame and controls of a flame graph. The browser's script draws it.

const { html } = require('../html')
const { NOT_MEASURED, coverage, nothing, section } = require('../parts')
const { summed } = require('../words')

const TITLE = 'Flame graph'
const UNSAMPLED = `Stacks were ${NOT_MEASURED}. That needs the sampler.`

/** @type {(profile: import('../../../native/detail').SampledTime | null) => boolean} */
const hasSamples = (profile) => profile?.timesMs.some((ms) => ms > 0) ?? false

/**
 * @param {Record<string, string>} legend by colour
 * @param {import('../html').Content} [control]
 */
function flameCard (legend, control = null) {
  const keys = Object.entries(legend).map(([color, label]) => html`<span><span class="swatch ${color}"></span>${label}</span>`)
  return html`<div class="card flame"><div class="controls">
<label>Search <input type="search" name="search" placeholder="function or file:line"></label>
<label><input type="checkbox" name="fold" checked> Fold dependencies</label>${control}
<span class="legend">${keys}</span></div>
<p class="matches" role="status"></p>
<div class="frames" tabindex="0" role="application" aria-label="Flame graph. The arrow keys move between frames, Enter zooms in and Escape out."></div>
<p class="frame-readout" role="status"></p><noscript>The flame graph needs JavaScript.</noscript></div>`
}

/** @param {import('../view').View} view */
function flame (view) {
  const meaning = `Sampled task time${summed(view)}. A frame lies below its caller, and is as wide as its time with all that it calls. ` +
    'Select one to zoom in.'
  const card = flameCard({ 'own-code': 'your code', dependency: 'dependencies', runtime: 'Node' })
  return section(TITLE, meaning, coverage(view, 'profile', hasSamples(view.profile) ? card : nothing(view.profile ? 'No task was sampled.' : UNSAMPLED)))
}

/**
 * What both sides' time is divided by, so that a longer run or a heavier load does not pass for a change.
 * @param {Pick<import('../../../native/analysis').Report['figures'], 'requests' | 'elapsedMs'>[]} sides
 */
function flameUnits (sides) {
  if (sides.every(({ requests }) => requests > 0)) return { unit: 'per request', counts: sides.map(({ requests }) => requests) }
  return { unit: 'per second', counts: sides.map(({ elapsedMs }) => elapsedMs / 1000) }
}

/** @param {import('../../../native/analysis').Compared} compared */
function comparedFlame ({ before, after }) {
  const meaning = `Sampled task time ${flameUnits([before.figures, after.figures]).unit}. ` +
    "The colour is the change in a function's time, wherever it is called from. Code that is gone shows only in the widths of Before."
  const control = html`<label>Widths <select name="side"><option value="1">After</option><option value="0">Before</option></select></label>`
  const card = flameCard({ 'more-time': 'more time', 'same-time': 'the same', 'less-time': 'less time' }, control)
  const drawn = hasSamples(before.profile) && hasSamples(after.profile)
  return section(TITLE, meaning, drawn ? card : nothing('At least one side has no sampled stacks.'))
}

module.exports = { flame, flameUnits, comparedFlame }
