'use strict'

// Figures and names as the log, the terminal and the page show them.

/** Control characters, lone surrogates, line separators, and the marks that reverse the direction of text. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu

/**
 * Three significant digits, or all before the point.
 * `Intl` would hold the application's loop while it loads its data for the first log message.
 * @param {number} value
 */
function number (value) {
  // Below a nanosecond, only rounding is left.
  if (Math.abs(value) < 1e-6) return '0'
  if (Math.abs(value) < 100) return String(Number(value.toPrecision(3)))
  return value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ',')
}

/** @type {(value: number) => string} */
const signed = (value) => `${value >= 1e-6 ? '+' : ''}${number(value)}`

/** @type {(ms: number) => string} */
function duration (ms) {
  if (ms <= -1e-6) return 'unknown'
  if (ms > 0 && ms < 0.1) return `${number(ms * 1000)} µs`
  if (ms < 1000) return `${number(ms)} ms`
  if (ms < 600_000) return `${number(ms / 1000)} s`
  return ms < 7_200_000 ? `${number(ms / 60_000)} min` : `${number(ms / 3_600_000)} h`
}

/** In the megabytes of V8's flags. @type {(count: number) => string} */
const bytes = (count) => `${number(count / 2 ** 20)} MB`

/** @type {(share: number) => string} */
const percent = (share) => `${(share * 100).toFixed(1)}%`

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`

/** @type {(epochMs: number) => string} */
const instant = (epochMs) => new Date(epochMs).toJSON()?.replace('T', ' ').slice(0, -5) ?? 'unknown'

/** @type {(text: string) => string} */
const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1)

/**
 * With nothing that could end, reorder or restyle a line. The escapes are JSON's, so JSON text keeps its meaning.
 * @param {string} text
 */
function printable (text) {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

module.exports = { number, signed, duration, bytes, percent, counted, instant, capitalized, printable }
