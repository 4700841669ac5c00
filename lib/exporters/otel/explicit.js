'use strict'

// OpenTelemetry's explicit buckets, at the Prometheus exporter's bounds so that the two merge.

const { BUCKETS } = require('../prometheus/buckets')

/**
 * @param {number[]} buckets the count of each bucket, the overflow included, then the sum
 * @param {keyof BUCKETS} series
 */
function toHistogram (buckets, series) {
  const counts = buckets.slice(0, -1)
  return {
    count: counts.reduce((total, count) => total + count),
    sum: buckets.at(-1),
    buckets: { boundaries: [...BUCKETS[series]], counts },
  }
}

module.exports = { bounds: BUCKETS, dataPointType: 0, toHistogram }
