'use strict'

// Which frames of a stack a person needs first.

/** @typedef {import('../../index').Frame} Frame */

/** Written from `NOT_OWN` in crates/model/src/stack.rs, which says how. */
const NOT_OWN = /^node:|\/node_modules\/|^wasm:|^<anonymous>$|^$/

/** @type {(frame: Frame) => boolean} */
const isOutsideNode = ({ file }) => !file.startsWith('node:')

/** @type {(frame: Frame) => boolean} */
const isOwn = ({ file }) => !NOT_OWN.test(file)

/**
 * `lead` is the application's innermost frame, or else a dependency's, or else Node's. `callee` is what it was
 * calling, and `culprit` the blamed function if that lies deeper still. `inNode` is what a call into Node was busy in, if that
 * lies deeper than both: the innermost of Node's functions that has a name. `callers` are the frames outside `lead`.
 * @param {Frame[] | null} stack innermost first
 * @returns {{ lead?: Frame, callee?: Frame, culprit?: Frame, inNode?: Frame, callers: Frame[] }}
 */
function keyFrames (stack) {
  if (!stack) return { callers: [] }
  const culpritAt = Math.max(stack.findIndex(isOutsideNode), 0)
  const at = Math.max(stack.findIndex(isOwn), culpritAt)
  const culprit = culpritAt < at - 1 ? stack[culpritAt] : undefined
  const inNode = stack.slice(0, Math.max(Math.min(culpritAt, at - 1), 0)).find((frame) => frame.function !== '<anonymous>')
  return { lead: stack[at], callee: stack[at - 1], culprit, inNode, callers: stack.slice(at + 1) }
}

/**
 * A line or a column of 0 is unknown.
 * @type {(file: string, line: number, column?: number) => string}
 */
const place = (file, line, column) => [file, ...line ? [line] : [], ...line && column ? [column] : []].join(':')

/**
 * The name of a frame's package, or "Node"; empty for other code.
 * @param {Frame} frame
 */
function libraryOf (frame) {
  if (!isOutsideNode(frame)) return 'Node'
  return /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/s.exec(frame.file)?.[1] ?? ''
}

/**
 * With only the names of its package and file, since a line has no room for paths. Of `index.js`, the folder says more.
 * @param {Frame} frame
 */
function shortFrame (frame) {
  const library = libraryOf(frame)
  const file = frame.file.split('/').slice(!library && /\/index\.[^/]*$/.test(frame.file) ? -2 : -1).join('/')
  return `${frame.function} (${[library, place(file.replace(/^node:/, ''), frame.line)].filter(Boolean).join(' ')})`
}

module.exports = { isOutsideNode, isOwn, keyFrames, place, libraryOf, shortFrame }
