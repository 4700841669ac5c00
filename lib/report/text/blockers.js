'use strict'

// The functions that have the loop's time: blockers and hotspots.

const { leadingBlockers } = require('../../wording/blockers')
const { counted, duration, percent } = require('../../wording/format')
const { isOutsideNode, isOwn, keyFrames, place } = require('../../wording/frames')
const { busyShare } = require('../../wording/shares')
const { indented, table, wrapped } = require('./layout')

/** @typedef {import('../../../index').Frame} Frame */

const MOST_BLOCKERS = 5
const MOST_HOTSPOTS = 10
const MOST_CALLERS = 3

/** @param {Frame} frame */
function frameText ({ function: name, file, line, column }) {
  const here = `${process.cwd()}/`
  const prefix = [here, `file://${here}`].find((each) => here !== '//' && file.startsWith(each)) ?? ''
  return `${name} (${place(file.slice(prefix.length), line, column)})`
}

/**
 * What the lead of a stack was doing, to follow its name.
 * @param {Frame[] | null} stack
 */
function callText (stack) {
  const { callee, inNode } = keyFrames(stack)
  return (callee ? `, calling ${callee.function}` : '') + (inNode ? `, busy in ${inNode.function}` : '')
}

/** @param {import('../../../index').Blocker} blocker */
function blockerText (blocker) {
  const { count, totalMs, maxMs, recurring, phase, route, stack } = blocker
  const { lead = blocker, callee, culprit, inNode, callers } = keyFrames(stack)
  // A recursion repeats the same few frames.
  const outer = [...new Set(callers.filter(isOwn(lead) ? isOwn : isOutsideNode).map(frameText))]
  return [frameText(lead), ...indented([
    ...callee ? [`calling ${frameText(callee)}`] : [],
    ...culprit ? [`busy in ${frameText(culprit)}`] : [],
    ...inNode ? [`busy in ${frameText(inNode)}`] : [],
    `${recurring ? 'recurring' : 'not recurring'}: about ${duration(totalMs)} in ${counted(count, 'block')}, longest ${duration(maxMs)}, in the ${phase} phase`,
    ...route ? [`mostly on ${route}`] : [],
    ...outer.slice(0, MOST_CALLERS).map((text) => `called from ${text}`),
  ])]
}

/** @type {(unlisted: number) => string[]} */
const rest = (unlisted) => unlisted > 0 ? [`and ${unlisted} more, which --json and --html list`] : []

/**
 * @param {string} title
 * @param {import('../../../index').Blocker[]} blockers the worst first
 */
function blockersText (title, blockers) {
  if (blockers.length === 0) return [`${title}: none`]
  const listed = leadingBlockers(blockers, MOST_BLOCKERS).flatMap(blockerText)
  return [`${title}:`, ...indented([...listed, ...rest(blockers.length - MOST_BLOCKERS)])]
}

/** @param {import('../../native').ShownFigures} figures */
function hotspotsText (figures) {
  const { hotspots } = figures
  if (!hotspots?.length) return []
  const rows = hotspots.slice(0, MOST_HOTSPOTS).map((hotspot) => {
    const { callee } = keyFrames(hotspot.stack)
    const calling = callee ? `, calling ${frameText(callee)}` : ''
    const route = hotspot.route ? `, mostly on ${hotspot.route}` : ''
    return [percent(busyShare(figures, hotspot.totalMs)), duration(hotspot.totalMs), frameText(hotspot) + calling + route]
  })
  // A row that is too long goes on under its function.
  const margin = ' '.repeat(indented(table(rows.map(([share, time]) => [share, time]), []))[0].length + 2)
  const lines = indented(table(rows, [2])).flatMap((line) => wrapped(line, margin))
  return ['Hotspots, by share of busy time:', ...lines, ...indented(rest(hotspots.length - MOST_HOTSPOTS))]
}

module.exports = { frameText, callText, blockersText, hotspotsText }
