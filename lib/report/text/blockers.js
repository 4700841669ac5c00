'use strict'

const { isApplication } = require('../../native/stacks')
const { counted, duration } = require('../../wording/format')
const { indented } = require('./layout')

const MOST_BLOCKERS = 5
const MOST_CALLERS = 3

/** @param {import('../../../index').Frame} frame */
function frameText ({ function: name, file, line, column }) {
  const here = `${process.cwd()}/`
  const prefix = [here, `file://${here}`].find((each) => here !== '//' && file.startsWith(each)) ?? ''
  return `${name} (${file.slice(prefix.length)}:${line}:${column})`
}

/** @param {import('../../../index').Blocker} blocker */
function blockerText (blocker) {
  const { count, totalMs, maxMs, phase, stack } = blocker
  const callers = stack.filter(isApplication).slice(1, 1 + MOST_CALLERS)
  return [frameText(blocker), ...indented([
    `about ${duration(totalMs)} in ${counted(count, 'block')}, longest ${duration(maxMs)}, in the ${phase} phase`,
    ...callers.map((frame) => `called from ${frameText(frame)}`),
  ])]
}

/**
 * @param {string} title
 * @param {import('../../../index').Blocker[]} blockers the worst first
 */
function blockersText (title, blockers) {
  if (blockers.length === 0) return [`${title}: none`]
  const unlisted = blockers.length - MOST_BLOCKERS
  const rest = unlisted > 0 ? [`and ${unlisted} more, which --json and --html list`] : []
  return [`${title}:`, ...indented([...blockers.slice(0, MOST_BLOCKERS).flatMap(blockerText), ...rest])]
}

module.exports = { frameText, blockersText }
