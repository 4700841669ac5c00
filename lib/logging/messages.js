'use strict'

// The one line of a log record that a person reads first.

const { isApplication } = require('../native/stacks')
const { explained } = require('../wording/causes')
const { duration, number, printable } = require('../wording/format')

const MOST_NAME_CHARS = 120

/** @type {(name: string) => string} */
const plain = (name) => printable(name.length > MOST_NAME_CHARS ? `${name.slice(0, MOST_NAME_CHARS)}…` : name)

/** @param {import('../../index').Stall} stall */
function stallMessage ({ durationMs, cause, stack }) {
  const frame = stack?.find(isApplication) ?? stack?.[0]
  const where = frame ? ` in ${plain(frame.function)} at ${plain(frame.file.slice(frame.file.lastIndexOf('/') + 1))}:${frame.line}` : ''
  const why = cause ? `(cause: ${cause}). ${explained(cause)}` : '(cause: unknown)'
  return `event loop stalled for ${duration(durationMs)}${where} ${why}`
}

/** @type {(value: number | null) => string} */
const figure = (value) => value === null ? 'unknown' : number(value)

/** @param {import('../../index').Alert} alert */
function alertMessage ({ name, state, metric, value, limit }) {
  return `event loop alert ${state}: ${plain(name)} (${metric} is ${figure(value)}, limit ${figure(limit)})`
}

module.exports = { stallMessage, alertMessage }
