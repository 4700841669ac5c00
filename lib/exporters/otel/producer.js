'use strict'

// A MetricProducer for the OpenTelemetry SDK. It builds the SDK's plain data, and so needs none of its code.

const { isMainThread, threadId } = require('node:worker_threads')
const { fields, invalid } = require('../../checks')
const { internal } = require('../../instance')
const { FAMILIES } = require('../catalog')
const { createRead } = require('../reading')
const { BOUNDS, toBuckets, toHistogram } = require('./exponential')

/** @typedef {import('../catalog').Family} Family */
/** @typedef {import('../reading').Values} Values */

// The values of the SDK's enums.
const TEMPORALITY = { delta: 0, cumulative: 1 }
const VALUE_TYPE = { int: 0, double: 1 }
const KINDS = {
  histogram: { type: 'HISTOGRAM', dataPointType: 1 },
  gauge: { type: 'OBSERVABLE_GAUGE', dataPointType: 2 },
  counter: { type: 'OBSERVABLE_COUNTER', dataPointType: 3 },
}

/** Counts are integers, and lag is weighted by time: each count is one microsecond. */
const LAG_COUNTS_PER_SECOND = 1e6

/** The reader puts the MeterProvider's resource in its place. */
const NO_RESOURCE = { attributes: {}, getRawAttributes: () => [], merge: (/** @type {unknown} */ other) => other }

const read = createRead({ lag: BOUNDS, tasks: BOUNDS, drains: BOUNDS })

/** @type {(epochMs: number) => [number, number]} */
const hrTime = (epochMs) => [Math.floor(epochMs / 1000), Math.floor(epochMs % 1000 * 1e6)]

/** @type {(value: unknown, name: string) => keyof TEMPORALITY} */
function checkTemporality (value, name) {
  if (value === 'cumulative' || value === 'delta') return value
  throw invalid(typeof value === 'string' ? RangeError : TypeError, name, "'cumulative' or 'delta'", value)
}

/** @type {(family: Family, values: Values) => { attributes: object, value: unknown }[]} */
function pointsOf ({ type, by }, values) {
  if (type === 'histogram') return [{ attributes: {}, value: toHistogram(/** @type {number[]} */ (values)) }]
  return values.flatMap((value, index) => {
    return value === null ? [] : { attributes: by ? { [by.attribute]: by.keys[index] } : {}, value }
  })
}

/** @type {(family: Family, temporality: keyof TEMPORALITY, dataPoints: object[]) => object} */
function metricOf ({ otel: name, help: description, unit, type: kind }, temporality, dataPoints) {
  const { type, dataPointType } = KINDS[kind]
  const valueType = unit === 's' ? VALUE_TYPE.double : VALUE_TYPE.int
  return {
    descriptor: { name, description, unit, type, valueType, advice: {} },
    aggregationTemporality: TEMPORALITY[temporality],
    dataPointType,
    dataPoints,
    ...(kind === 'counter' && { isMonotonic: true }),
  }
}

/** @param {import('../../../otel').ProducerOptions} [options] */
function producer (options = {}) {
  const { temporality = 'cumulative' } = fields(options, 'options', { temporality: checkTemporality }, '')
  /** @type {Map<Family, number[]>} */
  const highest = new Map()
  /** @type {number | undefined} */
  let startedAt

  /** @type {(family: Family, values: Values) => Values} */
  function advance (family, values) {
    if (family.type === 'gauge') return values
    const before = highest.get(family) ?? []
    const now = family.series
      ? toBuckets(/** @type {number[]} */ (values), family.series === 'lag' ? LAG_COUNTS_PER_SECOND : 1)
      : values
    // A rounding error must not lower a count: backends would take that for a restart.
    const totals = now.map((value, index) => Math.max(value ?? 0, before[index] ?? 0))
    highest.set(family, totals)
    return totals.map((total, index) => {
      return now[index] === null ? null : total - (temporality === 'delta' ? before[index] ?? 0 : 0)
    })
  }

  return {
    async collect () {
      const { reading, from } = read()
      startedAt ??= from || Date.now()
      const endedAt = Math.max(Date.now(), startedAt)
      const span = { startTime: hrTime(startedAt), endTime: hrTime(endedAt) }
      if (temporality === 'delta') startedAt = endedAt
      // Threads share a resource, and each stream may have only one writer.
      const shared = { ...internal.labels(), ...(!isMainThread && { 'thread.id': threadId }) }

      const metrics = FAMILIES.flatMap((family) => {
        const values = reading[family.prometheus]
        const points = values ? pointsOf(family, advance(family, values)) : []
        const dataPoints = points.map(({ attributes, value }) => {
          return { ...span, attributes: { ...shared, ...attributes }, value }
        })
        return dataPoints.length > 0 ? metricOf(family, temporality, dataPoints) : []
      })
      const scopeMetrics = [{ scope: { name: 'loopscope' }, metrics }]
      return { resourceMetrics: { resource: NO_RESOURCE, scopeMetrics }, errors: [] }
    },
  }
}

module.exports = { producer }
