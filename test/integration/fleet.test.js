'use strict'

// A real Prometheus scrapes three processes of the example, one of them a degraded canary.

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const dashboard = require('../../deploy/grafana/dashboard.json')
const { request } = require('../../examples/sso/client')
const { startService, runLoad } = require('../../examples/sso/harness')
const { BUCKETS } = require('../../lib/exporters/prometheus/buckets')
const { launch, project } = require('../support/child')
const { between, near } = require('../support/expect')
const { needs } = require('../support/other-programs')
const { SECONDS_PER_MINUTE, eventually, freePort, startPrometheus } = require('./prometheus-server')

const WINDOW_MS = 2 * SECONDS_PER_MINUTE * 1000

// Blocks without using a core, and writes down for how long. SIGUSR2 ends it. The live heap needs a collection.
const FAULT = `
  setTimeout(gc, 500)
  const timer = setInterval(() => {
    const began = performance.now()
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400)
    console.log('blocked', Date.now(), performance.now() - began)
  }, 1000).unref()
  process.on('SIGUSR2', () => clearInterval(timer))`

function blocksOf(service) {
  return Array.from(service.output().matchAll(/^blocked (\S+) (\S+)$/gm), ([, at, ms]) => ({ at: +at, ms: +ms }))
}

/** The lag that is exceeded for 1% of the time, from its definition. Shorter iterations than it play no part. */
function exactP99Ms(blocks, elapsedMs) {
  let lagMs = 0
  while (blocks.reduce((above, { ms }) => above + Math.max(ms - lagMs, 0), 0) > elapsedMs / 100) lagMs += 0.1
  return lagMs
}

function withinOneBucket(t, seconds, exactMs, what) {
  t.diagnostic(`${what}: ${(seconds * 1000).toFixed(1)} ms from PromQL, ${exactMs.toFixed(1)} ms exactly`)
  const bucket = (value) => BUCKETS.lag.findIndex((bound) => value <= bound)
  between(bucket(seconds) - bucket(exactMs / 1000), -1, 1, `the buckets between ${seconds} s and ${exactMs} ms`)
}

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0)

async function checkDashboard(prometheus) {
  const variables = { __rate_interval: '1m', __range: '5m', pool: '', job: 'sso', service: '.*', version: '.*', instance: '.*' }
  const fill = (text) => text.replace(/\$(\w+)/g, (_, name) => variables[name] ?? assert.fail(`no $${name}`))
  for (const { expr } of dashboard.panels.flatMap(({ targets }) => targets)) {
    assert.ok((await prometheus.query(fill(expr))).some(({ value }) => Number.isFinite(value)), expr)
  }
  for (const variable of dashboard.templating.list.filter(({ type }) => type === 'query')) {
    const [, selector, label] = fill(variable.query).match(/^label_values\((.*), (\w+)\)$/)
    assert.notDeepEqual(await prometheus.api(`label/${label}/values`, { 'match[]': selector }), [], variable.query)
  }
  // The phases are shares of the time, whatever the unit of the lag's count.
  const phases = dashboard.panels.flatMap(({ targets }) => targets).find(({ expr }) => expr.includes('by (phase'))
  const shares = await prometheus.query(fill(phases.expr))
  assert.equal(shares.length, 6)
  between(sum(shares, ({ value }) => value), 0.01, 1.01, 'the busy share')
}

test('a fleet with a degraded canary', needs('prometheus'), async (t) => {
  const fault = path.join(project({ 'fault.js': FAULT }), 'fault.js')
  const services = await Promise.all([
    startService({ version: 'stable' }),
    startService({ version: 'stable' }),
    startService({ version: 'canary', style: 'await', execArgv: ['--expose-gc', '-r', fault] }),
  ])
  t.after(() => Promise.all(services.map((service) => service.stop())))
  const canary = services[2]
  const prometheus = await startPrometheus('sso', services.map(({ port }) => port))
  t.after(() => prometheus.stop())
  const { query } = prometheus
  const firing = (name) => query(`ALERTS{alertname="${name}", alertstate="firing"}`)
  await eventually(async () => assert.equal((await query('up == 1')).length, services.length))
  assert.equal((await request(canary.port, { path: '/check' })).status, 401)
  await Promise.all(services.map(({ port }) => runLoad({ port, rate: 50, seconds: 4 })))

  await t.test('the shipped alerts fire, and name the canary', async () => {
    await eventually(async () => {
      assert.equal((await firing('LoopscopeFleetLag')).length, 1)
      assert.deepEqual((await firing('LoopscopeCanaryLag')).map(({ version }) => version), ['canary'])
      const lagging = await firing('LoopscopeSustainedLag')
      assert.deepEqual(lagging.map(({ instance }) => instance), [`127.0.0.1:${canary.port}`])
    })
    const { groups } = await prometheus.api('rules')
    assert.deepEqual(groups.flatMap(({ rules }) => rules).filter(({ health }) => health !== 'ok'), [])
  })

  await t.test("the fleet's recorded lag p99 is within one bucket of the planted blocks'", async (t) => {
    const [{ value, atMs }] = await query('service:loopscope_lag_seconds:p99_2m')
    const blocks = blocksOf(canary).filter(({ at }) => at > atMs - WINDOW_MS && at <= atMs)
    withinOneBucket(t, value, exactP99Ms(blocks, services.length * WINDOW_MS), 'p99 of the window')
  })

  await t.test('every query of the dashboard returns data', () => checkDashboard(prometheus))

  await t.test('the alerts resolve once the fault is gone', async () => {
    process.kill(canary.pid, 'SIGUSR2')
    await eventually(async () => assert.deepEqual(await query('ALERTS{alertstate="firing"}'), []))
  })

  await t.test("the whole run's totals and lag p99 agree with the processes' own figures", async (t) => {
    const all = await eventually(async () => {
      const all = await Promise.all(services.map((service) => service.metrics()))
      const [stalls] = await query('sum(loopscope_stalls_total)')
      assert.equal(stalls.value, sum(all, ({ stalls }) => stalls.count))
      return all
    })
    const [stalled] = await query('sum(loopscope_stall_seconds_total)')
    near(stalled.value * 1000, sum(all, ({ stalls }) => stalls.totalMs), 0.02, 'the stalled time')
    const [p99] = await query('histogram_quantile(0.99, sum by (le) (loopscope_lag_seconds_bucket))')
    const exactMs = exactP99Ms(blocksOf(canary), sum(all, ({ elapsedMs }) => elapsedMs))
    withinOneBucket(t, p99.value, exactMs, 'p99 of the run')
  })
})

test("the rules and the dashboard work on OpenTelemetry's names", needs('prometheus'), async (t) => {
  const port = await freePort()
  const app = launch(({ loopscope, spin }, port) => {
    const { PrometheusExporter } = require('@opentelemetry/exporter-prometheus')
    const { MeterProvider } = require('@opentelemetry/sdk-metrics')
    const metricProducers = [require('loopscope/otel').producer({ histograms: 'explicit' })]
    new MeterProvider({ readers: [new PrometheusExporter({ host: '127.0.0.1', port, metricProducers })] })
    setInterval(() => loopscope.withRoute('job', () => spin(300)), 700)
    setInterval(() => require('node:http').get({ host: '127.0.0.1', port, path: '/none' }, (response) => response.resume()).on('error', () => {}), 700)
    setInterval(() => require('node:fs').stat('.', () => {}), 700)
    globalThis.gc()
  }, { input: port, execArgv: ['--expose-gc'], options: { labels: { service: 'sso', version: '1' } }, timeoutMs: 90_000 })
  t.after(() => app.child.kill())
  const prometheus = await startPrometheus('sso', [port])
  t.after(() => prometheus.stop())

  const { groups } = await eventually(() => prometheus.api('rules'))
  const recorded = groups.flatMap(({ rules }) => rules).filter(({ type }) => type === 'recording')
  await eventually(async () => {
    for (const { name } of recorded) assert.notDeepEqual(await prometheus.query(name), [], name)
    for (const name of ['LoopscopeFleetLag', 'LoopscopeRepeatedStalls']) {
      assert.equal((await prometheus.query(`ALERTS{alertname="${name}", alertstate="firing"}`)).length, 1, name)
    }
  })
  await checkDashboard(prometheus)
})
