'use strict'

// Reads every family from one snapshot, with one call into the binary.

const { internal } = require('../monitor/instance')
const { STATUS, FIGURES } = require('./catalog')

/** @typedef {import('./catalog').Family} Family */

/**
 * A counter or gauge has one value for each key. A histogram has how much lies at or below each
 * bound, then its count, then its sum. Null is a figure that is not measured.
 * @typedef {(number | null)[]} Values
 * @typedef {Record<string, Values | undefined>} Reading by the family's Prometheus name
 */

/** @type {(family: Family, data: import('../native').Export) => Values | undefined} */
function valuesOf ({ series, measured, by, value }, data) {
  if (measured && !measured(data)) return undefined
  const histogram = series && (series === 'lag' ? data.lag : data.series[series])
  if (histogram) return [...histogram.within, histogram.count, histogram.sum]
  return (by?.keys ?? ['']).map((key) => value?.(data, key) ?? null)
}

/** @type {(data: import('../native').Export) => Reading} */
const figuresOf = (data) => Object.fromEntries(FIGURES.map((family) => [family.prometheus, valuesOf(family, data)]))

/** @param {Record<NonNullable<Family['series']>, number[]>} bounds ascending, in seconds */
function createRead ({ lag, ...series }) {
  const request = JSON.stringify({ lag, series })

  /** @returns {{ reading: Reading, from: number | null }} */
  return function read () {
    const status = internal.status()
    /** @type {Reading} */
    const reading = { [STATUS.prometheus]: STATUS.by.keys.map((key) => Number(key === status)) }
    if (!internal.native || status === 'unsupported') return { reading, from: null }

    /** @type {import('../native').Export} */
    const data = JSON.parse(internal.native.cumulative(request))
    return { reading: Object.assign(reading, figuresOf(data)), from: data.figures.from }
  }
}

module.exports = { createRead, figuresOf }
