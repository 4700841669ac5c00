'use strict'

// Selects loopscope's series, under the names that either exporter gives them.

const { FAMILIES } = require('../../exporters/catalog')
const { ROUTE, ROUTE_FAMILIES } = require('../../exporters/route-families')

/**
 * @typedef {[label: string, values: string[]]} Matcher
 * @typedef {{ name: string, keyLabels: string[], isOfRoute: boolean }} Meaning `name` is the Prometheus exporter's
 */

/** A worker pool is meant to be busy, as in the shipped rules. */
const MAIN_THREADS = 'thread="",thread_id=""'

/** @type {(name: string) => string} */
const legal = (name) => name.replace(/\W/gu, '_').replace(/^\d/, 'label_$&')

const ROUTE_LABELS = [ROUTE.label, legal(ROUTE.attribute)]

/**
 * OpenTelemetry's names come with or without the unit.
 * @type {(family: import('../../exporters/catalog').Family) => [string, Meaning][]}
 */
function spellings (family) {
  const { prometheus, otel, type, by } = family
  const stems = [prometheus.replace(/_total$/, ''), legal(otel), `${legal(otel)}_seconds`]
  const endings = { counter: ['_total'], gauge: [''], histogram: ['_bucket', '_sum', '_count'] }[type]
  return endings.flatMap((ending) => {
    const keyLabels = ending === '_bucket' ? ['le'] : by ? [by.label, legal(by.attribute)] : []
    const meaning = { name: stems[0] + ending, keyLabels, isOfRoute: ROUTE_FAMILIES.some((other) => other === family) }
    return stems.map((stem) => /** @type {[string, Meaning]} */ ([stem + ending, meaning]))
  })
}

const MEANINGS = new Map(FAMILIES.flatMap(spellings))

/** @type {(matcher: Matcher) => string} */
function matching ([label, values]) {
  if (values.length === 1) return `${legal(label)}=${JSON.stringify(values[0])}`
  return `${legal(label)}=~${JSON.stringify(values.map((value) => value.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&')).join('|'))}`
}

/** @type {(names: string[], matchers: Matcher[]) => string} */
function selector (names, matchers) {
  const spelled = [...MEANINGS].filter(([, { name }]) => names.includes(name)).map(([spelling]) => spelling)
  return `{${[matching(['__name__', spelled]), ...matchers.map(matching), MAIN_THREADS].join(',')}}`
}

/**
 * Lag counts each microsecond since monitoring began, so its count is a process's age.
 * @type {(matchers: Matcher[]) => string}
 */
const ages = (matchers) => selector(['loopscope_lag_seconds_count'], matchers)

/**
 * The latest totals of some processes, added up. `increase` would extrapolate, and miss the first count of a new status.
 * @type {(names: string[], matchers: Matcher[], seconds: number) => string}
 */
function totals (names, matchers, seconds) {
  const keys = new Set([...MEANINGS.values()].filter(({ name }) => names.includes(name)).flatMap(({ keyLabels }) => keyLabels))
  return `sum by (${['__name__', ...ROUTE_LABELS, ...keys].join(',')}) (last_over_time(${selector(names, matchers)}[${seconds}s]))`
}

/**
 * What a series of `totals` is.
 * @param {import('./api').Labels} metric
 */
function identify (metric) {
  const meaning = MEANINGS.get(metric.__name__)
  if (!meaning) throw new Error("the server's last_over_time() drops the names of series, which Prometheus's keeps")
  const valueOf = (/** @type {string[]} */ labels) => labels.map((label) => metric[label]).filter(Boolean).at(-1) ?? ''
  return { name: meaning.name, key: valueOf(meaning.keyLabels), route: meaning.isOfRoute ? valueOf(ROUTE_LABELS) : null }
}

module.exports = { legal, selector, ages, totals, identify }
