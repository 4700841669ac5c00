'use strict'

// Builds `Metrics` from the row of numbers and the lists that src/api/figures.rs gives.

const { metrics } = require('./table.json')

/** @typedef {{ key: string, index: number, list: string | null, fields: Field[] }} Field */

const COLUMNS = metrics.flatMap(({ paths, ...metric }) => paths.map((path) => ({ path, ...metric })))

/** @type {Field[]} */
const FIELDS = []
COLUMNS.forEach(({ path, isList }, index) => {
  let fields = FIELDS
  for (const key of path.split('.')) {
    if (!fields.some((field) => field.key === key)) fields.push({ key, index, list: isList ? path : null, fields: [] })
    fields = fields.find((field) => field.key === key)?.fields ?? []
  }
})

/** Every path that an alert rule may name. */
const NUMERIC_PATHS = COLUMNS.flatMap(({ path, isList }) => isList || path === 'from' || path === 'to' ? [] : path)

/**
 * NaN is null, and so is an object that has only nulls.
 * @param {ArrayLike<number>} row
 * @param {(path: string) => unknown[]} listAt
 * @returns {any}
 */
function unpack (row, listAt, shape = FIELDS) {
  /** @type {Record<string, unknown>} */
  const object = {}
  let isMeasured = false
  for (const { key, index, list, fields } of shape) {
    let value = null
    if (fields.length > 0) value = unpack(row, listAt, fields)
    else if (!Number.isNaN(row[index])) value = list ? listAt(list) : row[index]
    object[key] = value
    isMeasured ||= value !== null
  }
  return isMeasured ? object : null
}

module.exports = { COLUMNS, NUMERIC_PATHS, unpack }
