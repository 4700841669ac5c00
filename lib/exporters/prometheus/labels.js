'use strict'

// Makes the application's labels fit for Prometheus.

const { FAMILIES } = require('../catalog')

/** @typedef {Record<string, string>} Labels */

const RESERVED = ['le', 'quantile', 'thread', ...FAMILIES.flatMap(({ by }) => by?.label ?? [])]

/**
 * One illegal or repeated name would cost the application its whole scrape, so such names are changed.
 * @param {Labels} labels
 * @param {string[]} [taken] names that are reserved for these series only
 * @returns {Labels}
 */
function withLegalNames (labels, taken = []) {
  /** @type {Map<string, string>} */
  const legal = new Map()
  for (const [given, value] of Object.entries(labels)) {
    let name = given.replace(/\W/gu, '_')
    if (/^($|\d|__)/.test(name) || RESERVED.includes(name) || taken.includes(name)) name = `label_${name}`
    while (legal.has(name) || (name !== given && Object.hasOwn(labels, name))) name += '_'
    legal.set(name, value)
  }
  return Object.fromEntries(legal)
}

/** @type {(labels: Record<string, string | number>) => string} */
function formatLabels (labels) {
  const escape = (/** @type {string} */ value) => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')
  return Object.entries(labels).map(([name, value]) => `${name}="${escape(String(value))}"`).join(',')
}

module.exports = { withLegalNames, formatLabels }
