'use strict'

const { loadAnalyser } = require('../native/binding')
const { routePaths, statuses } = require('../native/table.json')
const { NUMERIC_PATHS } = require('../native/unpack')
const { invalid, numberIn, text, fields, windowMs } = require('./checks')

/** @typedef {import('../../index').AlertRule & { windowMs: number, forMs: number }} Rule */

const MOST_RULES = 100

/** The numbers in a `Route`, as crates/model/src/route_figures.rs reads them. */
const ROUTE_PATHS = [...routePaths, ...statuses.flatMap((status) => [`statuses.${status}`, `statusShare.${status}`])]

/**
 * docs/alerts.md gives the reason for each figure. A `forMs` exceeds its window, so that no
 * brief event, such as a slow start, can fire a rule. A full heap has no time to wait.
 * @type {Rule[]}
 */
const DEFAULT_RULES = [
  { name: 'sustained-lag', metric: 'lag.p99Ms', above: 100, windowMs: 10_000, forMs: 20_000 },
  { name: 'saturation', metric: 'utilization', above: 0.9, windowMs: 10_000, forMs: 30_000 },
  { name: 'microtask-storm', metric: 'microtasks.storms', above: 10, windowMs: 10_000, forMs: 20_000 },
  { name: 'repeated-stalls', metric: 'stalls.count', above: 5, windowMs: 20_000, forMs: 30_000 },
  { name: 'unanswered-requests', metric: 'unanswered', above: 0, windowMs: 10_000, forMs: 30_000 },
  { name: 'heap-nearly-full', metric: 'memory.heapPressure', above: 0.8, windowMs: 10_000, forMs: 0 },
]

const RULE_FIELDS = {
  name: text,
  metric: text,
  route: text,
  /** @type {(value: unknown, name: string) => Rule['above']} */
  above (value, name) {
    if (typeof value !== 'object' || value === null) return numberIn(0, Number.MAX_SAFE_INTEGER)(value, name)
    const multiple = numberIn(0.01, 1000)
    return { baseline: multiple(fields(value, name, { baseline: multiple }).baseline, `${name}.baseline`) }
  },
  windowMs,
  forMs: numberIn(0, 86_400_000),
}

/** @type {(value: unknown, index: number) => Rule} */
function checkRule (value, index) {
  const given = /** @type {{ name?: unknown } | null} */ (value)?.name
  const where = `alerts[${index}]${typeof given === 'string' ? ` (${JSON.stringify(given)})` : ''}`
  const rule = { windowMs: 60_000, forMs: 0, ...fields(value, where, RULE_FIELDS) }
  const { name, metric, above } = rule
  if (name === undefined || metric === undefined || above === undefined) {
    throw new TypeError(`loopscope: ${where} needs a ${['name', 'metric', 'above'].find((key) => !(key in rule))}`)
  }
  if (rule.route !== undefined && !ROUTE_PATHS.includes(metric)) {
    const expected = metric.startsWith('status')
      ? `'statuses.' or 'statusShare.', and then one of ${statuses.join(', ')}`
      : `the path of a number in a Route: ${routePaths.join(', ')}, or one such as statuses.401 or statusShare.4xx`
    throw invalid(RangeError, `${where}.metric`, expected, metric)
  }
  if (metric.startsWith('statusShare.') && typeof above === 'number' && above >= 1) {
    throw invalid(RangeError, `${where}.above`, 'below 1, since a share runs from 0 to 1', above)
  }
  if (['utilization', 'threadPool.utilization', 'memory.heapPressure'].includes(metric) && typeof above === 'number' && above >= 1) {
    throw invalid(RangeError, `${where}.above`, `below 1, since ${metric.split('.').at(-1)} runs from 0 to 1`, above)
  }
  return { ...rule, name, metric, above }
}

/** @type {(value: unknown, name: string) => Rule[]} */
function checkRules (value, name) {
  if (!Array.isArray(value)) throw invalid(TypeError, name, 'an array of rules', value)
  if (value.length > MOST_RULES) throw invalid(RangeError, `the number of ${name}`, `at most ${MOST_RULES}`, value.length)
  const rules = Array.from(value, checkRule)
  const twin = rules.find((rule, index) => rules.findIndex((other) => other.name === rule.name) !== index)
  if (twin) throw new RangeError(`loopscope: ${name} has two rules named ${JSON.stringify(twin.name)}`)
  return rules
}

/** @type {(baseline: string[], rules: Rule[]) => (number | null)[]} */
function readBaseline (baseline, rules) {
  if (baseline.length === 0) return []
  try {
    const queries = rules.map((rule) => [rule.metric, rule.windowMs, rule.route])
    return JSON.parse(loadAnalyser().baselineValues(baseline, JSON.stringify(queries)))
  } catch (cause) {
    throw new RangeError(`loopscope: baseline cannot be read: ${/** @type {Error} */ (cause).message}`, { cause })
  }
}

/**
 * Checks what only the binary knows, and gives each rule a plain limit, as src/alerts/mod.rs reads it.
 * @param {Pick<import('./options').Config, 'alerts' | 'baseline'>} config
 */
function resolveRules ({ alerts, baseline }) {
  const baselineValues = readBaseline(baseline, alerts)
  return alerts.map(({ above, ...rule }, index) => {
    const where = `alerts[${index}] (${JSON.stringify(rule.name)})`
    if (rule.route === undefined && !NUMERIC_PATHS.includes(rule.metric)) {
      if (ROUTE_PATHS.includes(rule.metric) || /^routes\b/.test(rule.metric)) {
        const example = "{ metric: 'duration.p99Ms', route: 'POST /login' }"
        throw new RangeError(`loopscope: ${where} needs a route for a route's figure, as in ${example}`)
      }
      const near = NUMERIC_PATHS.filter((path) => path.split('.')[0] === rule.metric.split('.')[0]).slice(0, 8)
      const examples = (near.length > 0 ? near : DEFAULT_RULES.map(({ metric }) => metric)).join(', ')
      throw invalid(RangeError, `${where}.metric`, `the path of a number in Metrics, such as ${examples}`, rule.metric)
    }
    if (typeof above === 'number') return { ...rule, limit: above }
    if (baseline.length === 0) throw new TypeError(`loopscope: ${where}.above is relative, so it needs the baseline option`)
    const value = baselineValues[index]
    const figure = rule.route === undefined ? rule.metric : `${rule.metric} of ${JSON.stringify(rule.route)}`
    if (value === null) throw new RangeError(`loopscope: ${where}: the baseline did not measure ${figure}`)
    return { ...rule, limit: value * above.baseline }
  })
}

module.exports = { DEFAULT_RULES, checkRules, resolveRules }
