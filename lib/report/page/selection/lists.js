'use strict'

// The routes, blockers and hotspots of some cells.

const { isOutsideNode, isOwn, keyFrames } = require('../../../wording/frames')
const { framesOf, numberedFrames } = require('../stacks')
const { NONE_OPEN } = require('./ends')
const { distribution } = require('./figures')
const { Tally } = require('./tallies')

/**
 * @typedef {import('../../../native/detail').Detail} Detail
 * @typedef {import('../../../native').ShownRoute} Route
 * @typedef {Map<number, import('./tallies').Tally>} Sum
 */

/** As many as a report has. */
const MOST_FUNCTIONS = 20

/**
 * @template {{ totalMs: number }} T
 * @param {T[]} items
 * @param {(item: T) => unknown} keyOf
 * @returns {{ items: T[], totalMs: number }[]} the heaviest first, and likewise within each
 */
function grouped (items, keyOf) {
  const groups = new Map()
  for (const item of [...items].sort((a, b) => b.totalMs - a.totalMs)) {
    const group = groups.get(keyOf(item)) ?? { items: [], totalMs: 0 }
    group.items.push(item)
    group.totalMs += item.totalMs
    groups.set(keyOf(item), group)
  }
  return [...groups.values()].sort((a, b) => b.totalMs - a.totalMs)
}

/** @type {(items: { totalMs: number, route: string | null }[]) => string | null} */
const mainRoute = (items) => grouped(items, ({ route }) => route)[0].items[0].route

/**
 * The page has the ids of the slowest request only for the whole.
 * @param {Detail} detail
 * @param {Sum} work
 * @param {Route[]} whole
 * @param {Map<number, import('./ends').Open> | null} open null if it is not known
 * @returns {Route[]}
 */
function routesOf ({ routes, statuses }, work, whole, open) {
  // The whole lacks a route whose requests were all forgotten while open.
  const neverCounted = { statuses: {}, abandoned: 0, slowest: null, loopMs: whole.some(({ loopMs }) => loopMs !== null) ? 0 : null }
  const list = routes.flatMap((route, row) => {
    const [tally, known] = [work.get(row) ?? new Tally(), whole.find((each) => each.route === route) ?? (open?.has(row) && neverCounted)]
    if (!known || !(work.has(row) || open?.has(row))) return []
    const isSlowestOfAll = known.slowest && Math.abs(known.slowest.durationMs - tally.maxMs) < 0.001
    return [{
      route,
      requests: tally.count,
      statuses: known.statuses && Object.fromEntries(tally.statuses.flatMap((count, at) => [[statuses[at], count]])),
      errors: tally.errors,
      abandoned: known.abandoned && tally.abandoned,
      ...open ? open.get(row) ?? NONE_OPEN : { open: null, oldestOpenMs: null, unanswered: null, oldestUnanswered: null },
      duration: distribution(tally, tally.quantiles()),
      slowest: !known.slowest || isSlowestOfAll ? known.slowest : tally.count > 0 ? { durationMs: tally.maxMs, requestId: null, traceId: null } : null,
      loopMs: known.loopMs && tally.loopMs,
    }]
  })
  return list.sort((a, b) => (b.loopMs ?? 0) - (a.loopMs ?? 0) || b.requests - a.requests)
}

/**
 * @param {Detail} detail
 * @param {Sum} work
 * @returns {import('loopscope').Blocker[]}
 */
function blockersOf ({ blockers, firstBlockerRow, stacks }, work) {
  const charges = blockers.flatMap((blocker, index) => {
    const tally = work.get(firstBlockerRow + index)
    return tally ? [{ ...blocker, count: tally.count, totalMs: tally.totalMs, maxMs: tally.maxMs }] : []
  })
  const all = grouped(charges, ({ operation }) => operation)
  // As in crates/model/src/recurrence.rs.
  const kept = new Set([...all.slice(0, MOST_FUNCTIONS / 4), ...all.filter(({ items }) => items[0].recurring), ...all])
  return [...kept].slice(0, MOST_FUNCTIONS).sort((a, b) => b.totalMs - a.totalMs).map(({ items, totalMs }) => {
    const { maxMs, recurring, phase, stack: id } = items.reduce((worst, item) => item.maxMs > worst.maxMs ? item : worst)
    const stack = framesOf(stacks, id)
    const count = items.reduce((sum, item) => sum + item.count, 0)
    const culprit = stack.find(isOutsideNode) ?? stack[0]
    return { ...culprit, count, totalMs, maxMs, recurring, phase, caller: stack.find(isOwn) ?? null, route: mainRoute(items), stack }
  })
}

/**
 * @param {import('../../../native/detail').SampledTime} profile
 * @returns {import('loopscope').Hotspot[]}
 */
function hotspotsOf ({ stacks, samples, timesMs }) {
  const named = samples.flatMap(([id, route], index) => {
    if (id === null || !timesMs[index]) return []
    const numbered = numberedFrames(stacks, id)
    const frames = numbered.map(([frame]) => frame)
    const at = frames.length - 1 - keyFrames(frames).callers.length
    return [{ owner: numbered[at][1], frame: frames[at], stack: frames.slice(Math.max(at - 1, 0)), route, totalMs: timesMs[index] }]
  })
  return grouped(named, ({ owner }) => owner).slice(0, MOST_FUNCTIONS).map(({ items, totalMs }) => {
    const [{ frame, stack }] = grouped(items, (item) => item.frame.line)[0].items
    return { ...frame, totalMs, route: mainRoute(items), stack }
  })
}

module.exports = { routesOf, blockersOf, hotspotsOf }
