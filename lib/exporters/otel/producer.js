'use strict'

// A MetricProducer for the OpenTelemetry SDK. It builds the SDK's plain data, and so needs none of its code.

const { randomUUID } = require('node:crypto')
const { isMainThread, threadId } = require('node:worker_threads')
const { fields, invalid } = require('../../config/checks')
const { internal } = require('../../monitor/instance')
const { BLOCKERS } = require('../blocker-family')
const { FAMILIES } = require('../catalog')
const { createRead } = require('../reading')
const { ROUTE } = require('../route-families')
const explicit = require('./explicit')
const exponential = require('./exponential')

/** @typedef {import('../catalog').Family} Family */
/** @typedef {import('../reading').Values} Values */
/** @typedef {typeof exponential | typeof explicit} Layout */

// The values of the SDK's enums.
const TEMPORALITY = { delta: 0, cumulative: 1 }
const VALUE_TYPE = { int: 0, double: 1 }
const KINDS = {
  histogram: { type: 'HISTOGRAM', dataPointType: null },
  gauge: { type: 'OBSERVABLE_GAUGE', dataPointType: 2 },
  counter: { type: 'OBSERVABLE_COUNTER', dataPointType: 3 },
}

/** Blockers come and go. The totals of those that have gone are kept for their return, up to this many. */
const MOST_BLOCKER_STREAMS = 256

const LAYOUTS = { exponential, explicit }

/** The reader puts the MeterProvider's resource in its place. */
const NO_RESOURCE = { attributes: {}, getRawAttributes: () => [], merge: (/** @type {unknown} */ other) => other }

/**
 * Each stream may have only one writer. The SDK's default resource is the same in every process, and a producer can
 * neither see nor add to it. A process id would not do: in containers they are all alike.
 */
const INSTANCE_ID = randomUUID()

/** @type {(epochMs: number) => [number, number]} */
const hrTime = (epochMs) => [Math.floor(epochMs / 1000), Math.floor(epochMs % 1000 * 1e6)]

/**
 * @template {string} T
 * @param {T[]} choices
 * @returns {(value: unknown, name: string) => T}
 */
const oneOf = (...choices) => (value, name) => {
  const choice = choices.find((each) => each === value)
  if (choice) return choice
  const expected = choices.map((each) => `'${each}'`).join(' or ')
  throw invalid(typeof value === 'string' ? RangeError : TypeError, name, expected, value)
}

const OPTIONS = { temporality: oneOf('cumulative', 'delta'), histograms: oneOf('exponential', 'explicit') }

/**
 * From a reading's running totals to a count for each bucket. The sum stays last.
 * @param {number[]} values
 */
function toBuckets (values) {
  return values.map((value, index) => index === values.length - 1 ? value : value - (values[index - 1] ?? 0))
}

/** @type {(family: Family, values: Values, layout: Layout) => { attributes: object, value: unknown }[]} */
function pointsOf ({ series, by }, values, layout) {
  if (series) return [{ attributes: {}, value: layout.toHistogram(/** @type {number[]} */ (values), series) }]
  return values.flatMap((value, index) => {
    return value === null ? [] : { attributes: by ? { [by.attribute]: by.keys[index] } : {}, value }
  })
}

/** @type {(family: Family, temporality: keyof TEMPORALITY, layout: Layout, dataPoints: object[]) => object} */
function metricOf ({ otel: name, help: description, unit, type: kind }, temporality, layout, dataPoints) {
  const { type, dataPointType } = KINDS[kind]
  const valueType = ['s', '1'].includes(unit) ? VALUE_TYPE.double : VALUE_TYPE.int
  return {
    descriptor: { name, description, unit, type, valueType, advice: {} },
    aggregationTemporality: TEMPORALITY[temporality],
    dataPointType: dataPointType ?? layout.dataPointType,
    dataPoints,
    ...(kind === 'counter' && { isMonotonic: true }),
  }
}

/** @param {import('../../../otel').ProducerOptions} [options] */
function producer (options = {}) {
  const { temporality = 'cumulative', histograms = 'exponential' } = fields(options, 'options', OPTIONS, '')
  const layout = LAYOUTS[histograms]
  const read = createRead(layout.bounds)
  /** @type {Map<string, number[]>} */
  const highest = new Map()
  /** @type {Map<string, number>} */
  const blockerTotals = new Map()
  /** @type {number | undefined} */
  let startedAt

  /** @type {(seconds: number, stream: string) => Values} */
  function advanceBlocker (seconds, stream) {
    const before = blockerTotals.get(stream) ?? 0
    blockerTotals.delete(stream)
    blockerTotals.set(stream, seconds)
    if (blockerTotals.size > MOST_BLOCKER_STREAMS) blockerTotals.delete(blockerTotals.keys().next().value ?? '')
    // One that the binary has forgotten meanwhile counts from zero again.
    return [temporality === 'delta' && seconds >= before ? seconds - before : seconds]
  }

  /** @type {(family: Family, values: Values, labels: object) => Values} */
  function advance (family, values, labels) {
    if (family.type === 'gauge') return values
    const stream = `${family.otel} ${Object.values(labels).join('\n')}`
    if (family === BLOCKERS) return advanceBlocker(values[0] ?? 0, stream)
    const before = highest.get(stream) ?? []
    const now = family.series ? toBuckets(/** @type {number[]} */ (values)) : values
    // A rounding error must not lower a count: backends would take that for a restart.
    const totals = now.map((value, index) => Math.max(value ?? 0, before[index] ?? 0))
    highest.set(stream, totals)
    return totals.map((total, index) => {
      return now[index] === null ? null : total - (temporality === 'delta' ? before[index] ?? 0 : 0)
    })
  }

  return {
    async collect () {
      const { reading, routes, blockers, from } = read()
      startedAt ??= from || Date.now()
      const endedAt = Math.max(Date.now(), startedAt)
      const span = { startTime: hrTime(startedAt), endTime: hrTime(endedAt) }
      if (temporality === 'delta') startedAt = endedAt
      const shared = { 'loopscope.instance.id': INSTANCE_ID, ...internal.labels(), ...(!isMainThread && { 'thread.id': threadId }) }
      const sources = [{ reading, labels: {} }, ...routes.map(({ reading, route }) => ({ reading, labels: { [ROUTE.attribute]: route } })), ...blockers]

      const metrics = FAMILIES.flatMap((family) => {
        const dataPoints = sources.flatMap(({ reading, labels }) => {
          const values = reading[family.prometheus]
          if (!values) return []
          return pointsOf(family, advance(family, values, labels), layout).map(({ attributes, value }) => {
            return { ...span, attributes: { ...shared, ...labels, ...attributes }, value }
          })
        })
        return dataPoints.length > 0 ? metricOf(family, temporality, layout, dataPoints) : []
      })
      const scopeMetrics = [{ scope: { name: 'loopscope' }, metrics }]
      return { resourceMetrics: { resource: NO_RESOURCE, scopeMetrics }, errors: [] }
    },
  }
}

module.exports = { producer }
