'use strict'

// Finds and words the first place at which two shapes differ.

/** @typedef {import('../../../order').Shape} Shape */

/** Stands for all that did not fit into a shape. */
const REST = '…'

/** @param {string} described */
function typeOf (described) {
  return described.split(' #')[0]
}

/** @type {(shape: Shape) => Shape} */
function withoutValues (shape) {
  return Object.fromEntries(Object.entries(shape).map(([path, described]) => [path, typeOf(described)]))
}

/** @param {string | undefined} described */
function inWords (described) {
  if (described === undefined) return 'missing'
  const type = typeOf(described)
  if (['true', 'false', 'null', 'undefined', 'NaN'].includes(type)) return type
  return `${/^[aeo]/.test(type) ? 'an' : 'a'} ${type}`
}

/** The paths that differ: those with another type first, and then the outermost. @type {(before: Shape, after: Shape) => string[]} */
function changedPaths (before, after) {
  const paths = [...new Set([...Object.keys(before), ...Object.keys(after)])].filter((path) => before[path] !== after[path])
  /** @param {string} path */
  const rank = (path) => (path === REST ? Infinity : path.split(/[.[]/).length + (inWords(before[path]) === inWords(after[path]) ? 100 : 0))
  return paths.sort((a, b) => rank(a) - rank(b))
}

/**
 * Such as `.admin in the result was true, and now is false`.
 * @type {(subject: string, before: Shape, after: Shape) => string | null}
 */
function describeChange (subject, before, after) {
  const [path] = changedPaths(before, after)
  if (path === undefined) return null
  if (path === REST) return `${subject} differs in a part that the trace is too short to list`
  const [was, is] = [inWords(before[path]), inWords(after[path])]
  const change = was === is ? `is still ${is}, but has another ${is.startsWith('an error') ? 'message' : 'value'}` : `was ${was}, and now is ${is}`
  return path === '' ? `${subject} ${change}` : `${subject} differs at ${path}, which ${change}`
}

module.exports = { withoutValues, inWords, changedPaths, describeChange }
