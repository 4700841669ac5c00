'use strict'

// Every field of Metrics is exported with its own value, or is left out for a stated reason.

const assert = require('node:assert/strict')
const { before, test } = require('node:test')
const { FAMILIES } = require('../../lib/exporters/catalog')
const { run } = require('../support/child')
const { near } = require('../support/expect')

/** A field's path, and the series that add up to it. */
const EXPORTED = [
  [/^elapsedMs$/, 'loopscope_(phase|wait)_seconds_total'],
  [/^startupMs$/, 'loopscope_startup_seconds'],
  [/^(iterations|busy\.count)$/, 'loopscope_iterations_total'],
  [/^requests$/, 'loopscope_requests_total'],
  [/^waitMs$/, 'loopscope_wait_seconds_total'],
  [/^(cpu|starved|unrouted)Ms$/, 'loopscope_$1_seconds_total'],
  [/^timedMs$/, 'loopscope_coverage_seconds_total'],
  [/^(lag|busy)\.maxMs$/, 'loopscope_lag_max_seconds'],
  [/^busy\.totalMs$/, 'loopscope_phase_seconds_total'],
  [/^phases\.(\w+)\.totalMs$/, 'loopscope_phase_seconds_total{phase="$1"}'],
  [/^phases\.(\w+)\.tasks$/, 'loopscope_phase_tasks_total{phase="$1"}'],
  [/^tasks\.count$/, 'loopscope_task_seconds_count'],
  [/^tasks\.totalMs$/, 'loopscope_task_seconds_sum'],
  [/^microtasks\.drains\.count$/, 'loopscope_drain_seconds_count'],
  [/^microtasks\.drains\.totalMs$/, 'loopscope_drain_seconds_sum'],
  [/^microtasks\.executed$/, 'loopscope_microtasks_total'],
  [/^microtasks\.largeDrains$/, 'loopscope_large_drains_total'],
  [/^microtasks\.storms$/, 'loopscope_storms_total'],
  [/^nextTick\.totalMs$/, 'loopscope_next_tick_seconds_total'],
  [/^gc\.(\w+)\.count$/, 'loopscope_gc_pauses_total{kind="$1"}'],
  [/^gc\.(\w+)\.totalMs$/, 'loopscope_gc_seconds_total{kind="$1"}'],
  [/^stalls\.count$/, 'loopscope_stalls_total'],
  [/^stalls\.totalMs$/, 'loopscope_stall_seconds_total'],
  [/^memory\.heap(Used|Live|Limit)Bytes$/, (_, name) => `loopscope_heap_${name.toLowerCase()}_bytes`],
  [/^memory\.heapLiveLimitBytes$/, 'loopscope_heap_live_limit_bytes'],
  [/^memory\.heapGrowthBytesPerSecond$/, 'loopscope_heap_growth_bytes_per_second'],
  [/^memory\.heapPressure$/, 'loopscope_heap_pressure_ratio'],
  [/^memory\.(external|rss)Bytes$/, 'loopscope_$1_bytes'],
  [/^threadPool\.size$/, 'loopscope_thread_pool_size'],
  [/^unanswered$/, 'loopscope_route_unanswered_requests'],
  [/^dropped$/, 'loopscope_dropped_samples_total'],
]

const SUMMARY = '(mean|p50|p90|p99|p999|max)Ms'
const NOT_AS_SUCH = {
  'a label of loopscope_status': /^status$/,
  'unbounded text, which the log has': /^(reason|stalls\.(recent|longest)|blockers|hotspots)$/,
  'a series for each route, which routes.test.js checks': /^routes$/,
  'the scrape has its own time': /^(from|to)$/,
  'a ratio of counters': /^((threadPool\.)?utilization|coverage)$/,
  'does not merge; read it from the histogram': new RegExp(`^(lag|threadPool\\.(wait|lookupWait)|tasks|microtasks\\.drains)\\.${SUMMARY}$`),
  'follows from the lag histogram': new RegExp(`^busy\\.${SUMMARY}$`),
  'the same as iterations': /^phases\.\w+\.count$/,
  'not worth a histogram on every scrape': new RegExp(
    `^((phases\\.\\w+|gc\\.\\w+|nextTick)\\.${SUMMARY}|nextTick\\.count|microtasks\\.perDrain\\.(p50|p99|max))$`,
  ),
}

function leaves(value, path = []) {
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return [[path.join('.'), value]]
  return Object.entries(value).flatMap(([key, field]) => leaves(field, [...path, key]))
}

let seen
before(async () => {
  seen = await run(async ({ loopscope, inPhase, spin, settle }) => {
    const server = require('node:http').createServer((_, response) => response.end()).listen(0, '127.0.0.1')
    await require('node:events').once(server, 'listening')
    await new Promise((resolve) => {
      require('node:http').get({ host: '127.0.0.1', port: server.address().port, agent: false }, resolve)
    }).then((response) => response.resume())
    server.close()
    await inPhase('poll', settle)
    await inPhase('timers', () => process.nextTick(spin, 70))
    await inPhase('check', globalThis.gc)
    for (let i = 0; i < 5000; i++) await null
    await settle()
    for (let i = 0; i < 20; i++) await inPhase('timers', function keepsBlocking() { spin(20) })
    loopscope.stop()
    const { resourceMetrics } = await require('loopscope/otel').producer().collect()
    const otel = resourceMetrics.scopeMetrics[0].metrics
    return { metrics: loopscope.metrics(), text: require('loopscope/prometheus').text(), otel }
  }, { execArgv: ['--expose-gc'] })
})

function sumOf(series) {
  const pattern = new RegExp(`^${series.replace(/[{}]/g, '\\$&')}(?:\\{.*\\})? \\S+$`, 'gm')
  const lines = seen.text.match(pattern) ?? assert.fail(`no ${series}`)
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0)
}

test('every field of Metrics is exported, or left out on purpose', () => {
  for (const [path, value] of leaves(seen.metrics)) {
    const [pattern, series] = EXPORTED.find(([pattern]) => pattern.test(path)) ?? []
    if (pattern) near(sumOf(path.replace(pattern, series)) * (path.endsWith('Ms') ? 1000 : 1), value, 1e-6, path)
    else assert.ok(Object.values(NOT_AS_SUCH).some((pattern) => pattern.test(path)), `${path} is not accounted for`)
  }
})

test('OpenTelemetry has every series that Prometheus has, with the same value', () => {
  assert.deepEqual(seen.otel.map(({ descriptor }) => descriptor.name), FAMILIES.map(({ otel }) => otel))
  FAMILIES.forEach(({ prometheus: name, type, by }, index) => {
    const { dataPoints } = seen.otel[index]
    if (name === 'loopscope_blocker_seconds_total') return near(dataPoints.reduce((sum, { value }) => sum + value, 0), sumOf(name), 1e-9, name)
    // Only statuses that were sent have a series.
    assert.equal(dataPoints.length, name === 'loopscope_route_statuses_total' ? 1 : by?.keys.length ?? 1)
    for (const { attributes, value } of dataPoints) {
      if (type === 'histogram') {
        near(value.count, sumOf(`${name}_count`), 1e-3, `${name}_count`)
        near(value.sum, sumOf(`${name}_sum`), 1e-9, `${name}_sum`)
      } else {
        assert.equal(value, sumOf(by ? `${name}{${by.label}="${attributes[by.attribute]}"(,.*)?}` : name), name)
      }
    }
  })
})
