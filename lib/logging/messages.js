'use strict'

// The one line of a log record that a person reads first.

const { isApplication } = require('../native/stacks')

const MOST_NAME_CHARS = 120

/**
 * A user's name for something, with nothing in it that could end, reorder or restyle a line.
 * @param {string} name
 */
function plain (name) {
  const short = name.length > MOST_NAME_CHARS ? `${name.slice(0, MOST_NAME_CHARS)}…` : name
  return short.replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  })
}

/** @param {import('../../index').Stall} stall */
function stallMessage ({ durationMs, cause, stack }) {
  const frame = stack?.find(isApplication) ?? stack?.[0]
  const where = frame ? ` in ${plain(frame.function)} at ${plain(frame.file.slice(frame.file.lastIndexOf('/') + 1))}:${frame.line}` : ''
  return `event loop stalled for ${Math.round(durationMs)} ms${where} (cause: ${cause ?? 'unknown'})`
}

/** @type {(value: number | null) => string} */
const figure = (value) => value === null ? 'unknown' : String(Number.isInteger(value) ? value : Number(value.toPrecision(5)))

/** @param {import('../../index').Alert} alert */
function alertMessage ({ name, state, metric, value, limit }) {
  return `event loop alert ${state}: ${plain(name)} (${metric} is ${figure(value)}, limit ${figure(limit)})`
}

module.exports = { stallMessage, alertMessage }
