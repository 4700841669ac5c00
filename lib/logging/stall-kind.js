'use strict'

const { isApplication } = require('../native/stacks')

/**
 * Equal for frames of the same function. A frame's line is where it was caught, so it only tells unnamed ones apart.
 * @type {(frame: import('../../index').Frame) => string}
 */
const functionId = ({ function: name, file, line }) => `${name} ${file} ${name === '<anonymous>' ? line : ''}`

/**
 * Stalls with the same cause and the same callers count as one kind, wherever in the function they were caught.
 * @param {import('../../index').Stall} stall
 */
function kindOf ({ cause, phase, stack }) {
  return `${cause} ${stack?.filter(isApplication).map(functionId).join() ?? phase}`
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
