'use strict'

// The names of the figures that are compared.

const { roleText } = require('./roles')

/** By metric, without its `PerRequest` or `PerSecond`. */
const LABELS = new Map(Object.entries({
  'lag.p99Ms': 'lag p99',
  'lag.meanMs': 'mean lag',
  'lag.maxMs': 'longest block',
  'stalls.ms': 'stalled time',
  'tasks.weightedMs': 'task length, weighted by time',
  'own.ms': 'own time',
  'cpu.ms': 'CPU time',
  'starved.ms': 'starved time',
  'busy.ms': 'busy time',
  'gc.ms': 'GC time',
  'microtasks.ms': 'microtask time',
  'microtasks.largeDrains': 'large drains',
  'microtasks.storms': 'storms',
  'microtasks.executed': 'microtasks',
  'microtasks.drains.maxMs': 'longest drain',
  'microtasks.perDrain.max': 'microtasks in the largest drain',
  'route.duration.p50Ms': 'median duration',
  'route.duration.meanMs': 'mean duration',
  'route.duration.p90Ms': 'p90 duration',
  'route.duration.p99Ms': 'p99 duration',
  'route.errorRate': 'error rate',
  'route.abandonedRate': 'share of abandoned requests',
  'route.ms': 'loop time',
}))

/**
 * @template {{ metric: string, route?: string | null, role?: import('../native/analysis').Role | null }} Figure
 * @param {Figure} figure
 */
function labelled (figure) {
  const [name, per] = figure.metric.split(/Per(Request|Second)$/)
  const noun = LABELS.get(name) ?? name.replace(/^phases\.(\w+)\.ms$/, '$1 phase').replace(/^route\.statusShare\./, 'share of status ')
  const label = noun + (per ? ` per ${per.toLowerCase()}` : '') +
    (figure.route ? ` ${noun.startsWith('share') ? 'on' : 'of'} ${figure.route}` : '') + (figure.role ? ` in ${roleText(figure.role)}` : '')
  return { ...figure, label, unit: /** @type {'ms' | ''} */ (/(Ms|\.ms)$/.test(name) ? 'ms' : '') }
}

/** @type {(change: import('../native/analysis').FoundChange) => import('../native/analysis').Change} */
const wordedChange = (change) => ({ ...labelled(change), role: change.role && roleText(change.role) })

module.exports = { labelled, wordedChange }
