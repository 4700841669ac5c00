'use strict'

// Numbers, tables and sections as plain text.

const { printable } = require('../../cli/output')

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 })
const THREE_DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 })

/** @type {(value: number) => string} */
const number = (value) => (Math.abs(value) >= 100 ? WHOLE : THREE_DIGITS).format(value)

/** @type {(ms: number) => string} */
function duration (ms) {
  if (ms > 0 && ms < 0.1) return `${number(ms * 1000)} µs`
  if (ms < 1000) return `${number(ms)} ms`
  if (ms < 600_000) return `${number(ms / 1000)} s`
  return ms < 7_200_000 ? `${number(ms / 60_000)} min` : `${number(ms / 3_600_000)} h`
}

/** @type {(share: number) => string} */
const percent = (share) => `${(share * 100).toFixed(1)}%`

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`

/** @type {(epochMs: number) => string} */
const instant = (epochMs) => new Date(epochMs).toJSON()?.replace('T', ' ').slice(0, 19) ?? 'unknown'

/**
 * @param {string[][]} rows the header first
 * @param {number[]} [textColumns] these are aligned left, and the others right
 */
function table (rows, textColumns = [0]) {
  const cells = rows.map((row) => row.map(printable))
  const widths = cells[0].map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)))
  /** @type {(cell: string, at: number) => string} */
  const pad = (cell, at) => textColumns.includes(at) ? cell.padEnd(widths[at]) : cell.padStart(widths[at])
  return cells.map((row) => row.map(pad).join('  ').trimEnd())
}

/** @type {(lines: string[]) => string[]} */
const indented = (lines) => lines.map((line) => `  ${line}`)

/**
 * Puts a blank line between those that are not empty.
 * @param {string[][]} parts
 */
function sections (...parts) {
  return parts.filter((lines) => lines.length > 0).flatMap((lines) => ['', ...lines]).slice(1)
}

module.exports = { number, duration, percent, counted, instant, table, indented, sections }
