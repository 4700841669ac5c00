'use strict'

// Gathers every name that a real process and the command line show to a user, by kind.

const path = require('node:path')
const { SLOW, CALM } = require('../fixtures/recording-v1')
const { launch, startNode } = require('./child')
const { recordsIn } = require('./expect')

/** Such as `stalls.recent[].cause`. The elements of an array share one path. */
function pathsIn(value, prefix = '') {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, `${prefix}[]`))
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([key, item]) => {
    const name = prefix ? `${prefix}.${key}` : key
    return [name, ...pathsIn(item, name)]
  })
}

async function causeEveryEvent({ loopscope, inPhase, spin, sleep }) {
  const [prometheus, otel] = [require('loopscope/prometheus'), require('loopscope/otel')]
  const seen = { stall: [], alert: [], log: [] }
  prometheus.includeWorkers()
  loopscope.on('stall', (stall) => seen.stall.push(stall))
  loopscope.on('alert', (alert) => seen.alert.push(alert))
  loopscope.start({
    logger: (record) => seen.log.push(record),
    logIntervalMs: 100,
    hangAfterMs: 200,
    alerts: [{ name: 'blocked', metric: 'stalls.totalMs', above: 300, windowMs: 5000 }],
  })
  const { Worker } = require('node:worker_threads')
  new Worker("require('loopscope/prometheus').reportToMain(); setTimeout(() => {}, 10)", { eval: true })
  const hasWorker = () => prometheus.text().includes('thread="worker"')
  do {
    await inPhase('timers', () => spin(500))
    await sleep(600)
  } while (!hasWorker() || seen.alert.length === 0 || !seen.log.some((record) => record.topBlocker))
  const { resourceMetrics } = await otel.producer().collect()
  return {
    ...seen,
    exports: { loopscope: Object.keys(loopscope), prometheus: Object.keys(prometheus), otel: Object.keys(otel) },
    metrics: loopscope.metrics(),
    measure: Object.keys(await loopscope.measure(() => 1)),
    reader: Object.keys(loopscope.reader()),
    scrape: prometheus.text(),
    otel: resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics),
  }
}

function logAProblem({ loopscope }) {
  return new Promise((resolve) => {
    const alive = setInterval(() => {}, 1000)
    loopscope.start({ logger: (record) => resolve(record, clearInterval(alive)) })
  })
}

/** Each family with its type, and each label of each series, with its value unless that is a bucket's bound. */
function prometheusNames(scrape) {
  return scrape.split('\n').flatMap((line) => {
    if (line.startsWith('#')) return line.match(/^# TYPE (.*)/)?.[1] ?? []
    const [name] = line.split(/[{ ]/)
    return (line.match(/\ble(?==)|\w+="[^"]*"/g) ?? []).map((label) => `${name} ${label.replaceAll('"', '')}`)
  })
}

function otelNames({ descriptor: { name, unit }, dataPoints }) {
  const attributes = dataPoints.flatMap((point) => Object.entries(point.attributes))
  return [`${name} in ${unit}`, ...attributes.map(([key, value]) => `${name} ${key}=${value}`)]
}

async function publicNames(packageDir) {
  const app = launch(causeEveryEvent, { packageDir })
  const seen = await app.result()
  const problem = await launch(logAProblem, { packageDir, env: { LOOPSCOPE_DISABLE: 'gc' } }).result()
  const records = [...seen.log, problem, ...recordsIn(app.stderr, 'loopscope.hang')]
  const json = async (...args) => {
    return JSON.parse((await startNode([path.join(packageDir, 'bin', 'loopscope.js'), ...args, '--json']).ended).stdout)
  }
  const names = {
    ...Object.fromEntries(Object.entries(seen.exports).map(([entry, list]) => [`exports of ${entry}`, list])),
    'measure()': seen.measure,
    'reader()': seen.reader,
    'Metrics': pathsIn(seen.metrics),
    'Stall': seen.stall.flatMap((stall) => pathsIn(stall)),
    'Alert': seen.alert.flatMap((alert) => pathsIn(alert)),
    'Prometheus': prometheusNames(seen.scrape),
    'OpenTelemetry': seen.otel.flatMap(otelNames),
    'report --json': pathsIn(await json('report', SLOW)),
    'compare --json': pathsIn(await json('compare', '--before', CALM, '--after', SLOW)),
  }
  for (const record of records) (names[record.event] ??= []).push(...pathsIn(record))
  return names
}

module.exports = { publicNames }
