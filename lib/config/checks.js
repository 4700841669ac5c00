'use strict'

// Checks of what callers pass. Each names the option, and returns the value to keep.

const { inspect } = require('node:util')

/**
 * @param {ErrorConstructor} Kind
 * @param {string} name
 * @param {string} expectation
 * @param {unknown} value
 */
function invalid (Kind, name, expectation, value) {
  const shown = inspect(value, { depth: 0, maxStringLength: 60, maxArrayLength: 5, breakLength: Infinity })
  return new Kind(`loopscope: ${name} must be ${expectation}, not ${shown}`)
}

/**
 * @param {number} least
 * @param {number} most
 * @param {{ whole?: boolean }} [kind]
 */
function numberIn (least, most, { whole = false } = {}) {
  /** @type {(value: unknown, name: string) => number} */
  return (value, name) => {
    const expectation = `a ${whole ? 'whole ' : ''}number from ${least} to ${most}`
    if (typeof value !== 'number') throw invalid(TypeError, name, expectation, value)
    if (!(value >= least && value <= most) || (whole && !Number.isInteger(value))) {
      throw invalid(RangeError, name, expectation, value)
    }
    return value
  }
}

/** @type {(value: unknown, name: string) => string} */
function text (value, name) {
  if (typeof value !== 'string' || value === '' || value.includes('\0')) {
    throw invalid(TypeError, name, 'a non-empty string', value)
  }
  return value
}

/** @type {(value: unknown, name: string) => Record<string, unknown>} */
function object (value, name) {
  // By tag, since under Jest objects come from another realm.
  if (Object.prototype.toString.call(value) !== '[object Object]') throw invalid(TypeError, name, 'an object', value)
  return /** @type {Record<string, unknown>} */ (value)
}

/**
 * Checks each field that is given, and refuses those that are not known.
 * @template {Record<string, (value: unknown, name: string) => unknown>} Checks
 * @param {unknown} value
 * @param {string} name
 * @param {Checks} checks
 * @param {string} [prefix]
 * @returns {{ [Key in keyof Checks]?: ReturnType<Checks[Key]> }}
 */
function fields (value, name, checks, prefix = `${name}.`) {
  /** @type {Record<string, any>} */
  const checked = {}
  for (const [key, field] of Object.entries(object(value, name))) {
    if (!Object.hasOwn(checks, key)) {
      const known = Object.keys(checks).join(', ')
      throw new TypeError(`loopscope: unknown option ${inspect(prefix + key)}; ${known ? `the known ones are ${known}` : 'there are none'}`)
    }
    if (field !== undefined) checked[key] = checks[key](field, prefix + key)
  }
  return /** @type {any} */ (checked)
}

const windowMs = numberIn(1000, 15 * 60_000)

module.exports = { invalid, numberIn, text, object, fields, windowMs }
