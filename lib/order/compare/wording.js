'use strict'

/** @typedef {import('./types').Entry} Entry */

const MOST_LINES = 4

/** @param {string[]} items */
function listOf (items) {
  return items.length > 1 ? `${items.slice(0, -1).join(', ')} and ${items.at(-1)}` : items[0]
}

/** @param {Entry[]} entries */
function namesOf (entries) {
  return [...new Set(entries.map(({ name }) => name))]
}

/** @param {Entry[]} entries */
function linesOf (entries) {
  const lines = [...new Set(entries.map(({ call }) => call.line ?? 'an unknown line'))]
  const more = lines.length > MOST_LINES ? ` and ${lines.length - MOST_LINES} more` : ''
  return lines.slice(0, MOST_LINES).join(', ') + more
}

/** Such as `(before: a.js:3; after: b.js:7, b.js:8)`. @type {(before: Entry[], after: Entry[]) => string} */
function where (before, after) {
  const sides = Object.entries({ before, after }).filter(([, entries]) => entries.length > 0)
  return `(${sides.map(([side, entries]) => `${side}: ${linesOf(entries)}`).join('; ')})`
}

/** @param {number} count */
function times (count) {
  return ['never', 'once', 'twice'][count] ?? `${count} times`
}

module.exports = { linesOf, listOf, namesOf, where, times }
