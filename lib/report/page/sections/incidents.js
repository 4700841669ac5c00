'use strict'

// Blockers, hotspots and stalls: lists whose entries open to show a stack.

const { CAUSES, causesSeen, explainedStall, wordingsOf } = require('../../../wording/causes')
const { capitalized, counted, duration, instant, number, percent } = require('../../../wording/format')
const { isOwn, keyFrames, place } = require('../../../wording/frames')
const { requestIds } = require('../../../wording/routes')
const { busyShare } = require('../../../wording/shares')
const { html } = require('../html')
const { NOT_MEASURED, measured, nothing, section, tiles, unmeasured } = require('../parts')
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
  const where = place(shortened(directory, frame.file), frame.line, frame.column)
  return html`<code class="function">${frame.function}</code> <code class="place">${where}</code>`
}

/**
 * The application's own frame, then what it was calling.
 * @param {string} directory
 * @param {Frame[] | null} frames
 */
function heading (directory, frames) {
  const { lead, callee = null } = keyFrames(frames)
  return lead ? html`${located(directory, lead)}${callee && html` <span class="muted">calling</span> <code>${callee.function}</code>`}` : null
}

/**
 * @param {string} directory
 * @param {Frame[]} frames
 */
function stack (directory, frames) {
  const item = (/** @type {Frame} */ frame) => {
    return html`<li class="${isOwn(frame) ? 'own' : 'internal'}">${located(directory, frame)}</li>`
  }
  return html`<ol class="stack" aria-label="Stack, innermost first">${frames.map(item)}</ol>`
}

/** @type {(words: string, route: string | null) => Content} */
const onRoute = (words, route) => route ? html` <span class="whose"><span class="muted">${words}</span> <code>${route}</code></span>` : null

/**
 * @param {Content} title
 * @param {Content} route
 * @param {Facts} facts
 * @param {Content} inside
 * @param {boolean} open
 */
function entry (title, route, facts, inside, open) {
  const shown = facts.map(([name, value]) => html`<span><small>${name}</small> ${value}</span> `)
  return html`<details${open && html` open`}>
<summary><span class="title">${title}${route}</span> <span class="facts">${shown}</span></summary>${inside}</details>\n`
}

/**
 * @param {Report} report
 * @param {import('loopscope').Blocker[]} list
 */
function blockerList (report, list) {
  const directory = commonDirectory(report)
  const entries = list.map((blocker, rank) => entry(heading(directory, blocker.stack) ?? located(directory, blocker), onRoute('mostly on', blocker.route), [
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

/**
 * @param {Report} report
 * @param {string} [title]
 */
function hotspots (report, title = 'Hotspots') {
  const { figures } = report
  const meaning = 'Where busy time goes, however short the tasks. A function has the time of the libraries that it calls.'
  if (!figures.hotspots) return section(title, meaning, nothing(`Hotspots were ${NOT_MEASURED}. That needs the sampler.`))
  const directory = commonDirectory(report)
  const entries = figures.hotspots.map((hotspot) => entry(heading(directory, hotspot.stack) ?? located(directory, hotspot), onRoute('mostly on', hotspot.route), [
    ['Of busy time', percent(busyShare(figures, hotspot.totalMs))],
    ['Total', duration(hotspot.totalMs)],
  ], stack(directory, hotspot.stack), false))
  return section(title, meaning, entries.length > 0 ? html`<div class="card entries">${entries}</div>` : nothing('No task was sampled.'))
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
    const ids = requestIds(stall).join(', ')
    const remarks = [
      stall.cause && `${explainedStall(stall)} `,
      html`Began ${instant(stall.startedAt)}. GC: ${measured(stall.gcMs, duration)}. `,
      html`Starved: ${measured(stall.starvedMs, duration)}. `,
      html`Microtasks: ${measured(stall.microtasks, number)}. `,
      !stall.stack && 'No stack was taken.',
      stall.stackIsLate && 'The stack was taken only after a native call returned.',
    ]
    return entry(heading(directory, stall.stack) ?? `At ${instant(stall.startedAt)}`, onRoute('on', stall.route), [
      ['Duration', duration(stall.durationMs)],
      ['CPU', measured(stall.cpuMs, duration)],
      ['Cause', measured(stall.cause, String)],
      ['Phase', measured(stall.phase, (phase) => phaseName(report, phase))],
    ], html`${ids && html`<p>${capitalized(ids)}</p>`}<p>${remarks}</p>${stall.stack && stack(directory, stall.stack)}`, false)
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
    const advice = wordingsOf(cause, longest).map((wording) => wording.advice).join(' ')
    return [CAUSES[cause].label, number(found), `${percent(found / count)} of the stalls. ${advice}`]
  }))
  const listed = longest.length < count ? `The ${longest.length} longest are listed, longest` : 'Longest'
  return section(
    title,
    `${meaning} ${counted(count, 'stall')} took ${duration(totalMs)}. ${listed} first.`,
    seen.length > 0 && causeTiles,
    stallList(report),
  )
}

module.exports = { blockers, hotspots, newBlockers, stalls }
