'use strict'

// Tables and sections as plain text.

const { printable } = require('../../wording/format')

const PAGE_COLUMNS = 120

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

/**
 * Cuts the middle out, since names that begin alike often differ at their end.
 * @param {string} text
 * @param {number} columns
 */
function elided (text, columns) {
  const characters = [...printable(text)]
  if (characters.length > columns) characters.splice(Math.floor(columns / 2), characters.length - columns + 1, '…')
  return characters.join('')
}

/**
 * Breaks a line that is too long, after a comma if there is one near its end. A word, such as a path, stays whole.
 * @param {string} line
 * @param {string} [margin] of the further lines
 * @param {number} [columns]
 * @returns {string[]}
 */
function wrapped (line, margin = `${line.match(/^ */)}  `, columns = PAGE_COLUMNS) {
  const lines = []
  let [lead, rest] = ['', printable(line)]
  while (lead.length + rest.length > columns) {
    const start = lead + rest.slice(0, columns + 1)
    const afterComma = start.lastIndexOf(', ', columns - 1) + 1
    const at = afterComma > columns / 2 ? afterComma : start.lastIndexOf(' ', columns)
    if (at <= margin.length) break
    lines.push(start.slice(0, at).trimEnd())
    rest = rest.slice(at + 1 - lead.length)
    lead = margin
  }
  return [...lines, lead + rest]
}

module.exports = { table, indented, sections, elided, wrapped }
