'use strict'

// Blockers and stalls: lists whose entries open to show a stack.

const { isApplication } = require('../../../native/stacks')
const { CAUSES, causesSeen } = require('../../../wording/causes')
const { counted, duration, instant, number, percent } = require('../../../wording/format')
const { html } = require('../html')
const { measured, nothing, section, tiles, unmeasured } = require('../parts')
const { commonDirectory, shortened } = require('../paths')
const { phaseName } = require('./phases')

/**
 * @typedef {import('../../../native/analysis').Report} Report
 * @typedef {import('loopscope').Frame} Frame
 * @typedef {import('../html').Content} Content
 * @typedef {[name: string, value: Content][]} Facts
 */

/**
 * @param {string} directory
 * @param {Frame} frame
 */
function located (directory, frame) {
  const place = `${shortened(directory, frame.file)}:${frame.line}:${frame.column}`
  return html`<code class="function">${frame.function}</code> <code class="place">${place}</code>`
}

/**
 * @param {string} directory
 * @param {Frame[]} frames
 */
function stack (directory, frames) {
  const item = (/** @type {Frame} */ frame) => {
    return html`<li class="${isApplication(frame) ? 'own' : 'internal'}">${located(directory, frame)}</li>`
  }
  return html`<ol class="stack" aria-label="Stack, innermost first">${frames.map(item)}</ol>`
}

/**
 * @param {Content} title
 * @param {Facts} facts
 * @param {Content} inside
 * @param {boolean} open
 */
function entry (title, facts, inside, open) {
  const shown = facts.map(([name, value]) => html`<span><small>${name}</small> ${value}</span> `)
  return html`<details${open && html` open`}>
<summary><span class="title">${title}</span> <span class="facts">${shown}</span></summary>${inside}</details>\n`
}

/**
 * @param {Report} report
 * @param {import('loopscope').Blocker[]} list
 */
function blockerList (report, list) {
  const directory = commonDirectory(report)
  const entries = list.map((blocker, rank) => entry(located(directory, blocker), [
    ['Total', duration(blocker.totalMs)],
    ['Times', number(blocker.count)],
    ['Longest', duration(blocker.maxMs)],
    ['Phase', phaseName(report, blocker.phase)],
  ], stack(directory, blocker.stack), rank === 0))
  return html`<div class="card entries">${entries}</div>`
}

/**
 * @param {Report} report
 * @param {string} [title]
 */
function blockers (report, title = 'Blockers') {
  const list = report.figures.blockers
  const found = list.length > 0 ? blockerList(report, list) : nothing('No function was caught holding the loop.')
  const meaning = 'The functions that held the loop, worst first. Totals and counts are estimated from samples.'
  return section(title, meaning, report.features.stacks ? found : unmeasured('Stacks and blockers'))
}

/** @param {import('../../../native/analysis').Compared} compared */
function newBlockers ({ comparison: { newBlockers }, before, after }) {
  const found = newBlockers.length > 0 ? blockerList(after, newBlockers) : nothing('None.')
  const meaning = 'Functions that hold the loop now, and did not or hardly did before.'
  const known = before.features.stacks && after.features.stacks
  return section('New blockers', meaning, known ? found : unmeasured('On at least one side, blockers'))
}

/** @param {Report} report */
function stallList (report) {
  const directory = commonDirectory(report)
  const longestFirst = report.figures.stalls.longest
  const entries = longestFirst.map((stall) => {
    const culprit = stall.stack?.find(isApplication)
    const remarks = [
      html`Began ${instant(stall.startedAt)}. GC: ${measured(stall.gcMs, duration)}. `,
      html`Microtasks: ${measured(stall.microtasks, number)}. `,
      !stall.stack && 'No stack was taken.',
      stall.stackIsLate && 'The stack was taken only after a native call returned.',
    ]
    return entry(culprit ? located(directory, culprit) : `At ${instant(stall.startedAt)}`, [
      ['Duration', duration(stall.durationMs)],
      ['CPU', measured(stall.cpuMs, duration)],
      ['Cause', measured(stall.cause, String)],
      ['Phase', measured(stall.phase, (phase) => phaseName(report, phase))],
    ], html`<p>${remarks}</p>${stall.stack && stack(directory, stall.stack)}`, false)
  })
  return html`<div class="card entries">${entries}</div>`
}

/**
 * @param {Report} report
 * @param {string} [title]
 */
function stalls (report, title = 'Stalls') {
  const { count, totalMs, longest } = report.figures.stalls
  const meaning = 'Iterations that were busy for longer than the stall threshold.'
  if (count === 0) return section(title, meaning, nothing('There were no stalls.'))
  const seen = causesSeen(report.stallsByCause)
  const causeTiles = tiles(seen.map((cause) => {
    const found = report.stallsByCause[cause]
    return [CAUSES[cause].label, number(found), `${percent(found / count)} of the stalls. ${CAUSES[cause].advice}`]
  }))
  const listed = longest.length < count ? `The ${longest.length} longest are listed, longest` : 'Longest'
  return section(
    title,
    `${meaning} ${counted(count, 'stall')} took ${duration(totalMs)}. ${listed} first.`,
    seen.length > 0 && causeTiles,
    stallList(report),
  )
}

module.exports = { blockers, newBlockers, stalls }
