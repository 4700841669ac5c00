'use strict'

const { isOutsideNode, isOwn } = require('../wording/frames')

/**
 * Equal for frames of the same function. A frame's line is where it was caught, so it only tells unnamed ones apart.
 * @type {(frame: import('../../index').Frame) => string}
 */
const functionId = ({ function: name, file, line }) => `${name} ${file} ${name === '<anonymous>' ? line : ''}`

const MOST_FUNCTIONS = 32

/**
 * Stalls with the same cause and the same callers count as one kind, wherever they were caught: at any line, at any
 * depth of a recursion, and anywhere inside a library.
 * @param {import('../../index').Stall} stall
 */
function kindOf ({ cause, phase, stack }) {
  const outermostFirst = (stack ?? []).filter(isOutsideNode).reverse()
  const telling = outermostFirst.some(isOwn) ? outermostFirst.filter(isOwn) : outermostFirst
  return `${cause} ${[...new Set(telling.map(functionId))].slice(-MOST_FUNCTIONS).join() || phase}`
}

const MOST_KINDS = 64

/**
 * Sets an entry, and forgets the kind that was seen longest ago once there are too many.
 * @type {<T>(kinds: Map<string, T>, kind: string, entry: T) => T}
 */
function remember (kinds, kind, entry) {
  kinds.delete(kind)
  kinds.set(kind, entry)
  if (kinds.size > MOST_KINDS) kinds.delete(kinds.keys().next().value ?? '')
  return entry
}

module.exports = { kindOf, remember }
