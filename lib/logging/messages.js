'use strict'

// The one line of a log record that a person reads first.

const { explainedStall } = require('../wording/causes')
const { capitalized, duration, number, printable } = require('../wording/format')
const { keyFrames, libraryOf, place } = require('../wording/frames')
const { UNANSWERED_ADVICE, requestIds, unansweredText } = require('../wording/outcomes')
const { shortName } = require('./short-stack')

/** @typedef {import('../../index').Frame} Frame */

/** @type {(name: string) => string} */
const plain = (name) => printable(shortName(name))

/** @param {Frame} frame */
function named (frame) {
  const library = libraryOf(frame)
  return plain(frame.function) + (library && ` (${plain(library)})`)
}

/** @param {Frame[] | null} stack */
function whereText (stack) {
  const { lead, callee, inNode } = keyFrames(stack)
  if (!lead) return ''
  const at = lead.line > 0 ? ` at ${place(plain(lead.file.slice(lead.file.lastIndexOf('/') + 1)), lead.line)}` : ''
  return ` in ${named(lead)}${at}${callee ? `, calling ${named(callee)}` : ''}${inNode ? `, busy in ${named(inNode)}` : ''}`
}

/** @type {(route?: string | null) => string} */
const onRoute = (route) => route ? ` on ${plain(route)}` : ''

/** @param {import('../../index').Stall} stall */
function stallMessage (stall) {
  const why = stall.cause ? `(cause: ${stall.cause}). ${explainedStall(stall)}` : '(cause: unknown)'
  const starvedMs = stall.cause === 'starved' ? 0 : stall.starvedMs ?? 0
  const also = starvedMs >= stall.durationMs / 2 ? ` It was also given no CPU for ${duration(starvedMs)}.` : ''
  const ids = requestIds(stall).map(plain).join(', ')
  const what = `event loop stalled for ${duration(stall.durationMs)}${onRoute(stall.route)}${whereText(stall.stack)}`
  return `${what} ${why}${also}${ids && ` ${capitalized(ids)}`}`
}

/** @type {(value: number | null) => string} */
const figure = (value) => value === null ? 'unknown' : number(value)

/** @param {import('../../index').Alert} alert */
function alertMessage ({ name, state, metric, route, value, limit, evidence }) {
  const where = evidence?.route ? `, most${onRoute(evidence.route)}` : ''
  return `event loop alert ${state}: ${plain(name)}${onRoute(route)} (${metric} is ${figure(value)}, limit ${figure(limit)}${where})`
}

/** @param {import('../native').UnansweredRequests} requests */
function unansweredMessage ({ route, count, oldest }) {
  return `${printable(unansweredText(route, count, oldest))}. ${UNANSWERED_ADVICE}`
}

module.exports = { stallMessage, alertMessage, unansweredMessage }
