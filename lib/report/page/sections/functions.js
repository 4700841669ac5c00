'use strict'

// Blockers and hotspots: the few that matter, and the rest folded.

const { leadingBlockers, recurringFirst } = require('../../../wording/blockers')
const { counted, duration, number, percent } = require('../../../wording/format')
const { busyShare } = require('../../../wording/shares')
const { NOT_MEASURED, coverage, folded, nothing, section, unmeasured } = require('../parts')
const { commonDirectory } = require('../paths')
const { milliseconds, summed } = require('../words')
const { phaseName } = require('./phases')
const { entries, entry, heading, located, onRoute, stack } = require('./stacks')

/**
 * @typedef {import('../view').View} View
 * @typedef {import('loopscope').Blocker} Blocker
 */

const MOST_UNFOLDED = 5
/** Of the heaviest one's total. */
const LEAST_SHARE = 0.1
const DEFAULT_STALL_MS = 50

/** @type {(item: { totalMs: number }, heaviest: { totalMs: number }) => boolean} */
const isHeavy = (item, heaviest) => item.totalMs >= heaviest.totalMs * LEAST_SHARE

/**
 * @template {{ totalMs: number }} T
 * @param {T[]} list
 * @param {T[]} important
 * @param {string} noun
 * @param {(item: T, rank: number) => import('../html').Content} show
 */
function importantFirst (list, important, noun, show) {
  const rest = list.filter((item) => !important.includes(item))
  const restMs = rest.reduce((sum, { totalMs }) => sum + totalMs, 0)
  return [
    entries(important.map(show)),
    rest.length > 0 && folded(`${counted(rest.length, `more ${noun}`)}, ${duration(restMs)} in all`, entries(rest.map((item) => show(item, -1)))),
  ]
}

/**
 * @param {string} directory
 * @param {Blocker | import('loopscope').Hotspot} found
 */
function titleOf (directory, found) {
  return [heading(directory, found.stack) ?? located(directory, found), onRoute('mostly on', found.route)]
}

/**
 * @param {View} view
 * @returns {(blocker: Blocker, rank: number) => import('../html').Content}
 */
function blockerEntry (view) {
  const directory = commonDirectory(view)
  return (blocker, rank) => entry(titleOf(directory, blocker), [
    ['Held the loop', milliseconds(blocker.totalMs)],
    ['Times', number(blocker.count)],
    ['Recurring', blocker.recurring ? 'yes' : 'no'],
    ['Longest', milliseconds(blocker.maxMs)],
    ['Phase', phaseName(view, blocker.phase)],
  ], stack(directory, blocker.stack), rank === 0)
}

/**
 * @param {View} view
 * @param {string} [title]
 */
function blockers (view, title = 'Blockers') {
  const list = view.figures.blockers
  const meaning = `The functions that held the loop: first those that recur throughout the recording, then the others. Totals are estimated from samples${summed(view)}, ` +
    'and leave out GC and starved time, so they can be less than the stalls. They include all that a function calls, so they can be more than its hotspot.'
  if (!view.features.stacks) return section(title, meaning, unmeasured('Stacks and blockers'))
  const stalled = (/** @type {Blocker} */ { maxMs }) => maxMs >= (view.stallThresholdsMs?.[0] ?? DEFAULT_STALL_MS)
  const important = leadingBlockers(list.filter((each) => each.recurring || isHeavy(each, list[0]) || stalled(each)), MOST_UNFOLDED)
  const found = list.length > 0
    ? importantFirst(recurringFirst(list), important, 'blocker', blockerEntry(view))
    : nothing('No function was caught holding the loop.')
  return section(title, meaning, coverage(view, 'work', found))
}

/**
 * @param {View} view
 * @param {string} [title]
 */
function hotspots (view, title = 'Hotspots') {
  const { figures, selected } = view
  const meaning = `Where busy time goes, however short the tasks${summed(view)}. ` +
    "A function's own time includes the libraries that it calls, but not your other functions."
  if (!figures.hotspots?.length) {
    const reason = figures.hotspots ? 'No task was sampled.' : `Hotspots were ${NOT_MEASURED}. That needs the sampler.`
    return section(title, meaning, coverage(view, 'profile', nothing(reason)))
  }
  const directory = commonDirectory(view)
  // Busy time is known only for the selection itself.
  const share = (/** @type {number} */ ms) => selected?.covers.profile ? '-' : percent(busyShare(figures, ms))
  const important = figures.hotspots.filter((each, _, [heaviest]) => isHeavy(each, heaviest)).slice(0, MOST_UNFOLDED)
  return section(title, meaning, coverage(view, 'profile', importantFirst(figures.hotspots, important, 'hotspot', (hotspot) => {
    const total = milliseconds(hotspot.totalMs)
    return entry(titleOf(directory, hotspot), [['Of busy time', share(hotspot.totalMs)], ['Own time', total]], stack(directory, hotspot.stack))
  })))
}

/** @param {import('../../../native/analysis').Compared} compared */
function newBlockers ({ comparison: { newBlockers, grownBlockers }, before, after }) {
  const listed = (/** @type {typeof newBlockers} */ blockers) => entries(blockers.map(blockerEntry(after)))
  const found = newBlockers.length > 0 ? listed(newBlockers) : nothing('None.')
  const meaning = 'Functions that hold the loop now, and did not before. Totals leave out GC and starved time.'
  const known = before.features.stacks && after.features.stacks
  return [
    section('New blockers', meaning, known ? found : unmeasured('On at least one side, blockers')),
    grownBlockers.length > 0 && section('Blockers that grew', 'Each causes three times the lag that it did, or more.', listed(grownBlockers)),
  ]
}

module.exports = { blockers, hotspots, newBlockers }
