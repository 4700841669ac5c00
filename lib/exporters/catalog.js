'use strict'

// What both exporters publish, and where each figure comes from. docs/fleet.md is the reference.

/** @typedef {import('../native').Export} Export */

/**
 * @typedef {object} Family
 * @property {string} prometheus
 * @property {string} otel
 * @property {'counter' | 'gauge' | 'histogram'} type
 * @property {string} unit as OpenTelemetry writes it
 * @property {string} help
 * @property {{ label: string, attribute: string, keys: string[] }} [by] the one dimension, if it has any
 * @property {'lag' | 'tasks' | 'drains'} [series] a histogram's source
 * @property {(data: Export, key: any) => number | null | undefined} [value] of a counter or a gauge
 * @property {(data: Export) => unknown} [measured] false or null where the family is left out
 */

const PHASE = {
  label: 'phase',
  attribute: 'loopscope.phase.name',
  keys: ['timers', 'pending', 'idlePrepare', 'poll', 'check', 'close'],
}
const CAUSE = {
  label: 'cause',
  attribute: 'loopscope.stall.cause',
  keys: ['callback', 'microtasks', 'nextTick', 'gc', 'backlog', 'suspended', 'unknown'],
}
const GC_KIND = { label: 'kind', attribute: 'loopscope.gc.kind', keys: ['minor', 'major', 'incremental', 'weakcb'] }

/** @typedef {import('../../index').Phase} Phase */
/** @typedef {keyof NonNullable<import('../../index').Metrics['gc']>} GcKind */

/** @type {(ms: number | undefined) => number | undefined} */
const seconds = (ms) => ms === undefined ? undefined : Math.round(ms * 1e6) / 1e9

/** @type {(data: Export, cause: keyof Export['stallsByCause'] | 'unknown') => number} */
function stallsOf ({ figures, stallsByCause }, cause) {
  if (cause !== 'unknown') return stallsByCause[cause]
  return Object.values(stallsByCause).reduce((rest, count) => rest - count, figures.stalls.count)
}

/** @type {Family & { by: {} }} */
const STATUS = {
  prometheus: 'loopscope_status',
  otel: 'loopscope.status',
  type: 'gauge',
  unit: '{monitor}',
  help: "1 for the monitor's present status, 0 for the others.",
  by: { label: 'status', attribute: 'loopscope.state', keys: ['running', 'degraded', 'stopped', 'unsupported'] },
}

/** Every gauge here merges by its maximum. @type {Family[]} */
const FIGURES = [
  {
    prometheus: 'loopscope_lag_seconds',
    otel: 'loopscope.lag',
    type: 'histogram',
    unit: 's',
    help: 'How long an event arriving at a random instant waits for the loop. Each count is a microsecond of time.',
    series: 'lag',
  },
  {
    prometheus: 'loopscope_lag_max_seconds',
    otel: 'loopscope.lag_max',
    type: 'gauge',
    unit: 's',
    help: 'The longest lag since monitoring began.',
    value: ({ figures }) => seconds(figures.lag.maxMs),
  },
  {
    prometheus: 'loopscope_phase_seconds_total',
    otel: 'loopscope.phase.time',
    type: 'counter',
    unit: 's',
    help: 'Busy time in each phase of the loop.',
    by: PHASE,
    value: ({ figures }, /** @type {Phase} */ phase) => seconds(figures.phases[phase].totalMs),
  },
  {
    prometheus: 'loopscope_wait_seconds_total',
    otel: 'loopscope.wait.time',
    type: 'counter',
    unit: 's',
    help: 'Time asleep in poll.',
    value: ({ figures }) => seconds(figures.waitMs),
  },
  {
    prometheus: 'loopscope_iterations_total',
    otel: 'loopscope.iterations',
    type: 'counter',
    unit: '{iteration}',
    help: 'Iterations of the loop.',
    value: ({ figures }) => figures.iterations,
  },
  {
    prometheus: 'loopscope_requests_total',
    otel: 'loopscope.requests',
    type: 'counter',
    unit: '{request}',
    help: 'HTTP server requests begun.',
    value: ({ figures }) => figures.requests,
  },
  {
    prometheus: 'loopscope_stalls_total',
    otel: 'loopscope.stalls',
    type: 'counter',
    unit: '{stall}',
    help: 'Iterations that were busy for the stall threshold or longer.',
    by: CAUSE,
    value: stallsOf,
  },
  {
    prometheus: 'loopscope_stall_seconds_total',
    otel: 'loopscope.stall.time',
    type: 'counter',
    unit: 's',
    help: 'Time in stalls.',
    value: ({ figures }) => seconds(figures.stalls.totalMs),
  },
  {
    prometheus: 'loopscope_task_seconds',
    otel: 'loopscope.task.duration',
    type: 'histogram',
    unit: 's',
    help: 'Each entry from the loop into JavaScript, with the drains that follow it.',
    series: 'tasks',
    measured: ({ figures }) => figures.tasks,
  },
  {
    prometheus: 'loopscope_phase_tasks_total',
    otel: 'loopscope.phase.tasks',
    type: 'counter',
    unit: '{task}',
    help: 'Tasks in each phase of the loop.',
    by: PHASE,
    value: ({ figures }, /** @type {Phase} */ phase) => figures.phases[phase].tasks,
  },
  {
    prometheus: 'loopscope_drain_seconds',
    otel: 'loopscope.drain.duration',
    type: 'histogram',
    unit: 's',
    help: 'Each non-empty drain of the microtask queue.',
    series: 'drains',
    measured: ({ figures }) => figures.microtasks,
  },
  {
    prometheus: 'loopscope_large_drains_total',
    otel: 'loopscope.large_drains',
    type: 'counter',
    unit: '{drain}',
    help: 'Drains that reached a largeDrain limit.',
    value: ({ figures }) => figures.microtasks?.largeDrains,
  },
  {
    prometheus: 'loopscope_microtasks_total',
    otel: 'loopscope.microtasks',
    type: 'counter',
    unit: '{microtask}',
    help: 'Microtasks run.',
    value: ({ figures }) => figures.microtasks?.executed,
  },
  {
    prometheus: 'loopscope_next_tick_seconds_total',
    otel: 'loopscope.next_tick.time',
    type: 'counter',
    unit: 's',
    help: 'Time in the nextTick queue.',
    value: ({ figures }) => seconds(figures.nextTick?.totalMs),
  },
  {
    prometheus: 'loopscope_gc_seconds_total',
    otel: 'loopscope.gc.time',
    type: 'counter',
    unit: 's',
    help: 'Time in garbage collection pauses.',
    by: GC_KIND,
    value: ({ figures }, /** @type {GcKind} */ kind) => seconds(figures.gc?.[kind].totalMs),
  },
  {
    prometheus: 'loopscope_gc_pauses_total',
    otel: 'loopscope.gc.pauses',
    type: 'counter',
    unit: '{pause}',
    help: 'Garbage collection pauses.',
    by: GC_KIND,
    value: ({ figures }, /** @type {GcKind} */ kind) => figures.gc?.[kind].count,
  },
  {
    prometheus: 'loopscope_startup_seconds',
    otel: 'loopscope.startup.duration',
    type: 'gauge',
    unit: 's',
    help: "From load to the loop's first iteration.",
    value: ({ figures }) => seconds(figures.startupMs),
  },
  {
    prometheus: 'loopscope_dropped_samples_total',
    otel: 'loopscope.dropped_samples',
    type: 'counter',
    unit: '{sample}',
    help: 'Samples that missed the histograms because the side thread fell behind.',
    value: ({ figures }) => figures.dropped,
  },
]

const FAMILIES = [STATUS, ...FIGURES]

module.exports = { STATUS, FIGURES, FAMILIES }
