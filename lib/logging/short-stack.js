'use strict'

// Keeps a log line short, however deep the stack and however long its names.

const { keyFrames } = require('../wording/frames')

/** @typedef {import('../../index').Frame} Frame */

const MOST_FRAMES = 32
const MOST_NAME_CHARS = 120
const MOST_FILE_CHARS = 256

/** @type {(name: string) => string} */
const shortName = (name) => name.length > MOST_NAME_CHARS ? `${name.slice(0, MOST_NAME_CHARS)}…` : name

/** @type {(frame: Frame) => Frame} */
function shortFrame ({ function: name, file, line, column }) {
  return { function: shortName(name), file: file.length > MOST_FILE_CHARS ? `…${file.slice(-MOST_FILE_CHARS)}` : file, line, column }
}

/**
 * The key frames always stay. The rest of the room goes to the innermost frames and to the nearest callers.
 * @param {Frame[] | null} stack
 */
function shortStack (stack) {
  if (!stack) return { stack }
  const { lead, callee, culprit, inNode, callers } = keyFrames(stack)
  const wanted = [lead, callee, culprit, inNode, ...stack.slice(0, MOST_FRAMES / 4), ...callers, ...stack]
  const kept = new Set([...new Set(wanted.filter(Boolean))].slice(0, MOST_FRAMES))
  const frames = stack.filter((frame) => kept.delete(frame)).map(shortFrame)
  return { stack: frames, ...frames.length < stack.length && { framesOmitted: stack.length - frames.length } }
}

module.exports = { shortName, shortFrame, shortStack }
