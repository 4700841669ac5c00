'use strict'

// Stalls and hangs.

const { CAUSES, causesSeen, explainedStall, wordingsOf } = require('../../../wording/causes')
const { capitalized, counted, duration, instant, number, percent } = require('../../../wording/format')
const { requestIds } = require('../../../wording/outcomes')
const { html } = require('../html')
const { measured, nothing, prose, section, tiles, zoomButton } = require('../parts')
const { commonDirectory } = require('../paths')
const { EARLY, milliseconds, stallThreshold, summed, threadName, timeOfDay } = require('../words')
const { phaseName } = require('./phases')
const { entries, entry, heading, onRoute, stack } = require('./stacks')

/** @typedef {import('../view').View} View */

/**
 * @param {View} view
 * @param {string} directory
 * @param {import('../view').ShownStall} stall
 */
function stallEntry (view, directory, stall) {
  const ids = requestIds(stall).join(', ')
  const remarks = [
    stall.cause && prose(`${explainedStall(stall)} `),
    html`Began ${instant(stall.startedAt)}`,
    stall.isEarly ? `, in the ${EARLY} of its recording. ` : '. ',
    html`GC: ${measured(stall.gcMs, milliseconds)}. Starved: ${measured(stall.starvedMs, milliseconds)}. `,
    html`Microtasks: ${measured(stall.microtasks, number)}. `,
    !stall.stack && 'It has no stack. ',
    stall.stackIsLate && 'The stack was taken only after a native call returned. ',
    zoomButton(view, stall.startedAt, stall.durationMs),
  ]
  const title = heading(directory, stall.stack) ?? (stall.cause ? CAUSES[stall.cause].label : 'No stack')
  const labels = [stall.isEarly && EARLY, stall.who].map((label) => label ? html` <span class="label"><bdi>${label}</bdi></span>` : null)
  return entry([title, labels, onRoute('on', stall.route)], [
    ['Began', timeOfDay(stall.startedAt)],
    ['Duration', milliseconds(stall.durationMs)],
    ['CPU', measured(stall.cpuMs, milliseconds)],
    ['Cause', measured(stall.cause, String)],
    ['Phase', measured(stall.phase, (phase) => phaseName(view, phase))],
  ], html`${ids && html`<p>${capitalized(ids)}</p>`}<p>${remarks}</p>${stall.stack && stack(directory, stall.stack)}`)
}

/**
 * @param {View} view
 * @param {string} [title]
 */
function stalls (view, title = 'Stalls') {
  const { count, totalMs, longest } = view.figures.stalls
  const meaning = `Iterations that were busy for ${stallThreshold(view)} or longer.`
  if (count === 0) return section(title, meaning, nothing('There were no stalls.'))
  const seen = causesSeen(view.stallsByCause)
  const causeTiles = tiles(seen.map((cause) => {
    const found = view.stallsByCause[cause]
    const advice = wordingsOf(cause, longest).map((wording) => wording.advice).join(' ')
    return [CAUSES[cause].label, number(found), prose(`${percent(found / count)} of the stalls. ${advice}`)]
  }))
  const directory = commonDirectory(view)
  const listed = longest.length < count ? `Listed: the ${longest.length} longest.` : 'Longest first.'
  return section(
    title,
    `${meaning} ${counted(count, 'stall')} took ${duration(totalMs)}${summed(view)}. ${listed}`,
    seen.length > 0 && causeTiles,
    longest.length > 0 && entries(longest.map((stall) => stallEntry(view, directory, stall))),
  )
}

/**
 * @param {View} view
 * @param {string} [title]
 */
function hangs (view, title = 'Hangs') {
  const directory = commonDirectory(view)
  const list = view.hangs.map((hang) => entry(heading(directory, hang.stack) ?? 'No stack', [
    ['Began', timeOfDay(hang.startedAt)],
    ['At least', milliseconds(hang.blockedMs)],
    ['Outcome', hang.ended ? 'went on' : 'never ended'],
  ], html`<p>Began ${instant(hang.startedAt)} in ${threadName(hang)}. ${zoomButton(view, hang.startedAt, hang.blockedMs)}</p>
${hang.stack && stack(directory, hang.stack)}`))
  const meaning = 'Blocks that were recorded while they lasted. One that ended is also a stall; one that did not is in no other figure.'
  return list.length > 0 && section(title, meaning, entries(list))
}

module.exports = { stalls, hangs }
