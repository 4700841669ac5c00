'use strict'

// The shipped rules, in promtool, on what Prometheus sees of a process that blocks for minutes.

const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { BUCKETS } = require('../../lib/exporters/prometheus/buckets')
const { tempDir } = require('../support/child')
const { needs, runProgram } = require('../support/other-programs')
const { RULES_DIR } = require('./prometheus-server')

const SCRAPE_S = 15
const HEALTHY_MINUTES = 10
const LAST_MINUTE = 30
const NAMES = {
  Prometheus: { lag: 'loopscope_lag_seconds_bucket', stalled: 'loopscope_stall_seconds_total' },
  'the OpenTelemetry Collector': { lag: 'loopscope_lag_seconds_bucket', stalled: 'loopscope_stall_time_seconds_total' },
  "OpenTelemetry's Prometheus exporter": { lag: 'loopscope_lag_bucket', stalled: 'loopscope_stall_time_total' },
}

/** A process that sleeps, except for `blocks` blocks with one scrape between each two. */
function seriesOf(instance, { blockS = 0, blocks = Infinity, names = NAMES.Prometheus } = {}) {
  const scrapes = Array.from({ length: (HEALTHY_MINUTES + LAST_MINUTE) * 60 / SCRAPE_S + 1 }, (_, index) => {
    const at = index * SCRAPE_S
    const cycles = Math.min(Math.max(at - HEALTHY_MINUTES * 60, 0) / (blockS + SCRAPE_S), blocks)
    return Number.isInteger(cycles) ? { at, ended: cycles } : null
  })
  const series = (name, labels, value, failed) => ({
    series: `${name}{job="sso", instance="${instance}"${labels}}`,
    values: scrapes.map((scrape, index) => scrape ? value(scrape) : failed ?? (scrapes[index - 1] ? 'stale' : '_')).join(' '),
  })
  return [
    series('up', '', () => 1, 0),
    series('loopscope_status', ', status="running"', () => 1),
    series(names.stalled, '', ({ ended }) => ended * blockS),
    ...[...BUCKETS.lag, Infinity].map((bound) => {
      const within = ({ at, ended }) => Math.round((at - ended * Math.max(blockS - bound, 0)) * 1e6)
      return series(names.lag, `, le="${bound === Infinity ? '+Inf' : bound}"`, within)
    }),
  ]
}

/** That exactly the alerts `names` fire among `selector`, at each minute of the fault from `from` on. */
function firing(selector, from, names) {
  return Array.from({ length: LAST_MINUTE - from + 1 }, (_, index) => ({
    expr: `count by (alertname) (ALERTS{alertstate="firing", ${selector}})`,
    eval_time: `${HEALTHY_MINUTES + from + index}m`,
    exp_samples: names.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
  }))
}

function check(processes, ...expectations) {
  const file = path.join(tempDir(), 'test.yml')
  fs.writeFileSync(file, JSON.stringify({
    rule_files: ['recording-rules.yml', 'alerting-rules.yml'].map((name) => path.join(RULES_DIR, name)),
    evaluation_interval: `${SCRAPE_S}s`,
    tests: [{ interval: `${SCRAPE_S}s`, input_series: processes.flat(), promql_expr_test: expectations.flat() }],
  }))
  runProgram('promtool', ['test', 'rules', file], {})
}

const options = needs('promtool')
const healthy = [seriesOf('b'), seriesOf('c')]

for (const blockS of [60, 90, 120]) {
  test(`one of three processes blocks for ${blockS} s at a time: it pages within 5 minutes, and stays`, options, () => {
    check(
      [seriesOf('a', { blockS }), ...healthy],
      firing('severity="critical", instance="a"', 5, ['LoopscopeBlocked']),
      firing('alertname=~".*Unresponsive"', 6, ['LoopscopeUnresponsive']),
    )
  })
}

for (const [source, names] of Object.entries(NAMES).slice(1)) {
  test(`it pages with the names of ${source} too`, options, () => {
    check([seriesOf('a', { blockS: 120, names })], firing('alertname="LoopscopeBlocked"', 5, ['LoopscopeBlocked']))
  })
}

test('a service that hangs for good pages within 3 minutes', options, () => {
  check([seriesOf('a', { blockS: 3600 })], firing('severity="critical"', 3, ['LoopscopeFleetUnresponsive']))
})

test('a single block of 90 s fires nothing', options, () => {
  check([seriesOf('a', { blockS: 90, blocks: 1 })], firing('job="sso"', 0, []))
})
