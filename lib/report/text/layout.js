'use strict'

// Tables and sections as plain text.

const { printable } = require('../../wording/format')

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

module.exports = { table, indented, sections }
