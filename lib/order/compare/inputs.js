'use strict'

// What a call was given: its arguments, and the steps that built it.

const { changedPaths, describeChange } = require('./shapes')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('../../../order').Shape} Shape */

/** @type {WeakMap<Entry, string>} */
const signatures = new WeakMap()

/** Arguments by their position, from 1, and steps by their name. @type {(entry: Entry) => Map<number | string, Shape>} */
function inputsOf ({ call }) {
  /** @type {[number | string, Shape][]} */
  const positions = (call.arguments ?? []).map((shape, index) => [index + 1, shape])
  return new Map([...positions, ...Object.entries(call.steps ?? {})])
}

/** The same for calls that were given the same. Whatever stored a trace may have sorted its keys. @param {Entry} entry */
function signatureOf (entry) {
  const signature = signatures.get(entry) ?? String([...inputsOf(entry)].map((input) => JSON.stringify([input[0], Object.entries(input[1]).sort()])).sort())
  signatures.set(entry, signature)
  return signature
}

/** @type {(was: Entry, is: Entry) => { key: number | string, before?: Shape, after?: Shape }[]} */
function sideBySide (was, is) {
  const [before, after] = [inputsOf(was), inputsOf(is)]
  return [...new Set([...before.keys(), ...after.keys()])].map((key) => ({ key, before: before.get(key), after: after.get(key) }))
}

/** @type {(was: Entry, is: Entry) => number} */
function distance (was, is) {
  return sideBySide(was, is).flatMap(({ before = {}, after = {} }) => changedPaths(before, after)).length
}

/** @type {(was: Entry, is: Entry) => string | null | undefined} */
function describeInputs (was, is) {
  return sideBySide(was, is).map(({ key, before, after }) => {
    if (typeof key === 'number') return describeChange(`Argument ${key} of ${was.name}`, before ?? {}, after ?? {})
    if (before && after) return describeChange(`The argument list of .${key} after ${was.name}`, before, after)
    return before ? `${was.name} was followed by .${key}, and now is not` : `${was.name} was not followed by .${key}, and now is`
  }).find(Boolean)
}

module.exports = { signatureOf, distance, describeInputs }
