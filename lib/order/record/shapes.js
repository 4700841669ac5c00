'use strict'

// Describes a value without its contents. It runs no getter and no proxy's trap.

const { createHash } = require('node:crypto')
const { EventEmitter } = require('node:events')
const { types } = require('node:util')

/** One value within another. `content` goes into its fingerprint, and no further. @typedef {{ path: string, depth: number, type: string, content?: string }} Part */
/** @typedef {{ ancestors: object[], budget: { left: number }, inInstance: boolean }} Reading */

const MOST_LISTED = 100
const MOST_READ = 10_000
const MOST_DEPTH = 12
const WORDS = /[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g

/** Short, so that many values share one and a guess proves little. @param {string} text */
function fingerprint (text) {
  return createHash('sha256').update(`loopscope/order ${text}`).digest('hex').slice(0, 6)
}

/** A programmer's name for a field, and not an id, an address or a token that is used as a key. @param {string} key */
function isName (key) {
  const words = /^[A-Za-z_$.-]{1,40}$/.test(key) ? key.match(WORDS) : null
  return words !== null && words.length <= 5 && words.every(({ length }) => length <= 16)
}

/** @param {object} object */
function isPlain (object) {
  const prototype = Object.getPrototypeOf(object)
  return prototype === null || Object.getPrototypeOf(prototype) === null
}

/** Native ones of any realm, and those made with `util.inherits`. @param {object} object */
function isError (object) {
  return types.isNativeError(object) || object instanceof Error
}

/** The data in an object's own properties. An instance's with an underscore are its private state. @param {object} object */
function fieldsOf (object) {
  const hidden = isError(object) ? /^(_|(name|message|stack)$)/ : isPlain(object) ? null : /^_/
  return Object.keys(object).filter((key) => !hidden?.test(key))
    .map((key) => /** @type {[string, unknown]} */ ([key, Object.getOwnPropertyDescriptor(object, key)?.value]))
    .filter(([, value]) => value !== undefined && typeof value !== 'function')
}

/** @type {(value: any) => { type: string, content?: string } | null} null if it has parts */
function leafOf (value) {
  if (value === null || value === undefined || typeof value === 'boolean' || Number.isNaN(value)) return { type: String(value) }
  if (typeof value === 'function') return { type: 'function' }
  if (typeof value !== 'object') return { type: typeof value, content: String(value) }
  // The state of a connection or a request changes with timing.
  if (types.isProxy(value) || value instanceof EventEmitter) return { type: 'object' }
  if (types.isPromise(value)) return { type: 'promise' }
  if (types.isDate(value)) return { type: 'Date', content: String(Date.prototype.getTime.call(value)) }
  if (types.isRegExp(value)) return { type: 'RegExp', content: String(value) }
  if (value instanceof URL || value instanceof URLSearchParams) return { type: value.constructor.name, content: String(value) }
  if (ArrayBuffer.isView(value)) return { type: 'Buffer', content: createHash('sha256').update(/** @type {Buffer} */ (value)).digest('hex') }
  return null
}

/** @type {(step: string, parts: Part[]) => Part[]} */
function below (step, parts) {
  return parts.map((part) => ({ ...part, path: step + part.path, depth: part.depth + 1 }))
}

/** Entries whose keys are data. They are sorted by shape, since timing may decide their order. @type {(entries: [unknown, unknown][], reading: Reading) => Part[]} */
function unnamedParts (entries, reading) {
  const sortable = entries.slice(0, Math.max(0, reading.budget.left)).map(([key, value]) => {
    const [own, ...rest] = partsOf(value, reading)
    const parts = [{ ...own, content: JSON.stringify([leafOf(key), own.content]) }, ...rest]
    return { parts, order: JSON.stringify([parts.map(({ path, type }) => path + type), parts.map(({ content }) => content)]) }
  })
  return sortable.sort((a, b) => (a.order < b.order ? -1 : 1)).flatMap(({ parts }, index) => below(`[*${index}]`, parts))
}

/** @type {(object: object, reading: Reading) => Part[]} */
function fieldParts (object, reading) {
  const fields = fieldsOf(object)
  const named = fields.filter(([key]) => isName(key)).sort(([a], [b]) => (a < b ? -1 : 1))
  // Among many ids, a few look like words by chance.
  if (named.length < fields.length / 2) return unnamedParts(fields, reading)
  return [
    ...named.flatMap(([key, value]) => below(`.${key}`, partsOf(value, reading))),
    ...unnamedParts(fields.filter(([key]) => !isName(key)), reading),
  ]
}

/** @type {(array: unknown[], reading: Reading) => Part[]} */
function itemParts (array, reading) {
  const parts = []
  for (let index = 0; index < array.length && reading.budget.left > 0; index++) {
    parts.push(below(`[${index}]`, partsOf(Object.getOwnPropertyDescriptor(array, index)?.value, reading)))
  }
  return parts.flat()
}

/** The value itself comes first. @type {(value: any, reading: Reading) => Part[]} */
function partsOf (value, { ancestors, budget, inInstance }) {
  budget.left--
  const own = { path: '', depth: 0 }
  const leaf = leafOf(value)
  if (leaf) return [{ ...own, ...leaf }]
  const inner = { ancestors: [...ancestors, value], budget, inInstance }
  const isClosed = budget.left < 0 || ancestors.length >= MOST_DEPTH || ancestors.includes(value)
  if (Array.isArray(value)) return [{ ...own, type: `array of ${value.length}` }, ...isClosed ? [] : itemParts(value, inner)]
  if (types.isMap(value) || types.isSet(value)) {
    const type = `${types.isMap(value) ? 'Map' : 'Set'} of ${value.size}`
    return [{ ...own, type }, ...isClosed ? [] : unnamedParts([...value.entries()], inner)]
  }
  const head = isError(value)
    ? { type: `error (${value.constructor?.name})`, content: String(Object.getOwnPropertyDescriptor(value, 'message')?.value) }
    : { type: 'object' }
  // An instance's other instances are its machinery, such as a transaction's pool.
  if (isClosed || (inInstance && !isPlain(value))) return [{ ...own, ...head }]
  return [{ ...own, ...head }, ...fieldParts(value, { ...inner, inInstance: inInstance || !isPlain(value) })]
}

/** @param {unknown} value */
function readableParts (value) {
  try {
    return partsOf(value, { ancestors: [], budget: { left: MOST_READ }, inInstance: false })
  } catch {
    // Such as a module namespace that is still loading. Tracing must not fail a call that would have worked.
    return [{ path: '', depth: 0, type: 'object' }]
  }
}

/** @type {(value: unknown, withValues: boolean) => import('../../../order').Shape} */
function shapeOf (value, withValues) {
  const parts = readableParts(value).sort((a, b) => a.depth - b.depth)
  const rest = parts.splice(MOST_LISTED)
  if (rest.length > 0) {
    const type = fingerprint(String(rest.map(({ path, type }) => path + type)))
    parts.push({ path: '…', depth: 0, type, content: JSON.stringify(rest.map(({ content }) => content)) })
  }
  return Object.fromEntries(parts.map(({ path, type, content }) => {
    return [path, withValues && content !== undefined ? `${type} #${fingerprint(content)}` : type]
  }))
}

/**
 * A port drops the callback, and with it whatever only kept its place.
 * @type {(args: unknown[], withValues: boolean) => import('../../../order').Shape[]}
 */
function shapesOfArguments (args, withValues) {
  let count = args.length
  while (count > 0 && ((args[count - 1] ?? null) === null || typeof args[count - 1] === 'function')) count--
  return args.slice(0, count).map((value) => shapeOf(value, withValues))
}

module.exports = { shapeOf, shapesOfArguments }
