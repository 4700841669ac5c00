'use strict'

// Metrics for a registry of prom-client or @prometheus-io/client. Their own Histogram can only observe
// single events, so these are plain objects with the methods that a registry calls.

const { invalid } = require('../../config/checks')
const { internal } = require('../../monitor/instance')
const { STATUS, FAMILIES } = require('../catalog')
const { exemplarOf } = require('./exemplars')
const { scrape } = require('./scrape')
const { eachSample } = require('./series')

/** @typedef {import('../../../prometheus').Registry} Registry */

/** Another copy of this package knows our metrics by it. */
const OURS = Symbol.for('loopscope.metric')

/** @type {import('./scrape').Source[] | null} */
let current = null

/** A registry asks all its metrics in one synchronous pass, so they share a scrape until the next microtask. */
function sharedScrape () {
  if (!current) {
    current = scrape()
    Promise.resolve().then(() => { current = null })
  }
  return current
}

/**
 * @param {import('../catalog').Family} family
 * @param {Registry} registry
 */
function createMetric (family, registry) {
  const { prometheus: name, help, type } = family
  const aggregator = type === 'gauge' && !family.addsUp ? 'max' : 'sum'
  const openMetricsName = name.replace(/_total$/, '')

  /** @type {(shownAs: string, labelsApart: boolean) => object} */
  function collect (shownAs, labelsApart) {
    /** @type {object[]} */
    const values = []
    eachSample(family, sharedScrape(), (series, value, { labels, tracedStall }) => {
      const metricName = type === 'histogram' ? series.name : undefined
      values.push(labelsApart
        ? { value, metricName, labels: series.labels, sharedLabels: labels, exemplar: exemplarOf(series, tracedStall) }
        : { value, metricName, labels: { ...series.labels, ...labels } })
    })
    return { name: shownAs, help, type, aggregator, values }
  }

  return {
    [OURS]: true,
    name,
    help,
    type,
    aggregator,
    get: async () => collect(name, false),
    getForPromString () {
      // For OpenMetrics a registry cuts _total off our name, and appends it to each sample. Undoing
      // that keeps the name right if its content type changes back.
      const shownAs = registry.contentType?.includes('openmetrics') ? openMetricsName : this.name
      this.name = name
      return collect(shownAs, true)
    },
    // The counts belong to the monitor, and other readers rely on them.
    reset () {},
  }
}

/** @param {Registry} registry */
function register (registry) {
  if (typeof registry?.registerMetric !== 'function' || typeof registry.getSingleMetric !== 'function') {
    throw invalid(TypeError, 'registry', 'a Registry of prom-client or @prometheus-io/client', registry)
  }
  for (const family of internal.native ? FAMILIES : [STATUS]) {
    const present = /** @type {{ [OURS]?: true } | undefined} */ (registry.getSingleMetric(family.prometheus))
    if (!present?.[OURS]) registry.registerMetric(createMetric(family, registry))
  }
}

module.exports = { register }
