'use strict'

const { isApplication } = require('../native/stacks')

/**
 * Stalls with the same cause and the same callers count as one kind, wherever in the function they were caught.
 * @param {import('../../index').Stall} stall
 */
function kindOf ({ cause, phase, stack }) {
  const frames = stack?.filter(isApplication).map((frame) => {
    return `${frame.function} ${frame.file} ${frame.function === '<anonymous>' ? frame.line : ''}`
  })
  return `${cause} ${frames?.join() ?? phase}`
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
