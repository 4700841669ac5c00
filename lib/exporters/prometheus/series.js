'use strict'

// The time series of each family, in the order of a reading's values.

const { FAMILIES } = require('../catalog')
const { BUCKETS } = require('./buckets')
const { formatLabels } = require('./labels')

/** @typedef {{ name: string, labels: Record<string, string | number>, labelText: string }} Series */

/** @type {(name: string, labels?: Series['labels']) => Series} */
const one = (name, labels = {}) => ({ name, labels, labelText: formatLabels(labels) })

/** @param {import('../catalog').Family} family */
function seriesOf ({ prometheus: name, series, by }) {
  if (!series) return by ? by.keys.map((key) => one(name, { [by.label]: key })) : [one(name)]
  const buckets = [...BUCKETS[series], '+Inf'].map((le) => one(`${name}_bucket`, { le }))
  return [...buckets, one(`${name}_sum`), one(`${name}_count`)]
}

const SERIES = new Map(FAMILIES.map((family) => [family, seriesOf(family)]))

/**
 * Visits each measured series of a family, thread by thread.
 * @param {import('../catalog').Family} family
 * @param {import('./scrape').Source[]} sources
 * @param {(series: Series, value: number, source: import('./scrape').Source) => void} visit
 */
function eachSample (family, sources, visit) {
  const series = /** @type {Series[]} */ (SERIES.get(family))
  for (const source of sources) {
    const values = source.reading[family.prometheus]
    if (!values) continue
    for (let index = 0; index < series.length; index++) {
      // A histogram's count is both its last bucket and its last series.
      const value = values[index < values.length ? index : index - 2]
      if (value !== null) visit(series[index], value, source)
    }
  }
}

module.exports = { eachSample }
