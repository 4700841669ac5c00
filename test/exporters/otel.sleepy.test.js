'use strict'

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { json } = require('node:stream/consumers')
const { test } = require('node:test')
const { ROOT, project, run, startNode } = require('../support/child')
const { between, near, covers } = require('../support/expect')

const ONLY_PLANTED = { stallThresholdMs: 250 }
const INSTANCE = 'loopscope.instance.id'

const metricsIn = ({ resourceMetrics }) => resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics)
const pointsOf = (result, name) => metricsIn(result).find(({ descriptor }) => descriptor.name === name).dataPoints
const sumOf = (points) => points.reduce((sum, { value }) => sum + value, 0)

/** Every count and sum of a collection, by a key that is the same in the next. */
function totalsIn(result) {
  const totals = new Map()
  for (const { descriptor, dataPoints } of metricsIn(result).filter(({ dataPointType }) => dataPointType !== 2)) {
    for (const { attributes, value } of dataPoints) {
      const key = `${descriptor.name} ${Object.values(attributes)}`
      if (typeof value === 'number') {
        totals.set(key, value)
        continue
      }
      for (const field of ['count', 'sum', 'zeroCount']) totals.set(`${key} ${field}`, value[field])
      value.positive.bucketCounts.forEach((count, index) => {
        assert.ok(Number.isSafeInteger(count) && count >= 0, `${key} has a count of ${count}`)
        totals.set(`${key} ${value.positive.offset + index}`, count)
      })
    }
  }
  return totals
}

/** The bounds of the bucket that holds a quantile, by the specification's formula. */
function bucketAt(quantile, { count, zeroCount, scale, positive }) {
  let left = quantile * count - zeroCount
  const index = positive.offset + positive.bucketCounts.findIndex((inBucket) => (left -= inBucket) <= 0)
  return [index, index + 1].map((power) => 2 ** (power / 2 ** scale))
}

test("the SDK's OTLP exporter delivers the same totals to a receiver", async (t) => {
  const bodies = []
  const receiver = http.createServer(async (request, response) => {
    bodies.push(await json(request))
    response.writeHead(200, { 'content-type': 'application/json', connection: 'close' }).end('{}')
  })
  await once(receiver.listen(0, '127.0.0.1'), 'listening')
  t.after(() => receiver.close())

  const metrics = await run(async ({ loopscope, inPhase, spin, sleep }, url) => {
    await inPhase('timers', () => spin(300))
    await sleep(300)
    loopscope.stop()
    const { MeterProvider, PeriodicExportingMetricReader } = require('@opentelemetry/sdk-metrics')
    const { OTLPMetricExporter } = require('@opentelemetry/exporter-metrics-otlp-http')
    const reader = new PeriodicExportingMetricReader({
      exporter: new OTLPMetricExporter({ url }),
      metricProducers: [require('loopscope/otel').producer()],
    })
    await new MeterProvider({ readers: [reader] }).shutdown()
    return loopscope.metrics()
  }, {
    input: `http://127.0.0.1:${receiver.address().port}/v1/metrics`,
    options: { ...ONLY_PLANTED, labels: { version: '7' } },
  })

  const [{ resource, scopeMetrics }] = bodies.at(-1).resourceMetrics
  assert.ok(resource.attributes.some(({ key }) => key === 'service.name'))
  const received = scopeMetrics.find(({ scope }) => scope.name === 'loopscope').metrics
  const named = (name) => received.find((metric) => metric.name === `loopscope.${name}`)
  const total = (name) => named(name).sum.dataPoints.reduce((sum, p) => sum + Number(p.asInt ?? p.asDouble), 0)
  assert.equal(total('stalls'), 1)
  assert.equal(total('iterations'), metrics.iterations)
  assert.equal(total('microtasks'), metrics.microtasks.executed)
  near(total('phase.time') * 1000, metrics.busy.totalMs, 1e-6, 'busy time')
  near(total('wait.time') * 1000, metrics.waitMs, 1e-6, 'the wait')
  assert.equal(named('wait.time').sum.isMonotonic, true)
  assert.equal(named('task.duration').exponentialHistogram.dataPoints[0].count, metrics.tasks.count)

  const { unit, exponentialHistogram: { aggregationTemporality, dataPoints: [lag] } } = named('lag')
  assert.deepEqual([unit, aggregationTemporality], ['s', 2])
  assert.deepEqual(lag.attributes.filter(({ key }) => key !== INSTANCE), [{ key: 'version', value: { stringValue: '7' } }])
  between(Number(lag.startTimeUnixNano) / 1e6, metrics.from - 5, metrics.from + 5, 'the start time')
  near(lag.count / 1000, metrics.elapsedMs, 0.01, 'the count, in microseconds,')
  near(lag.sum / lag.count * 1000, metrics.lag.meanMs, 0.01, 'the mean lag')
  for (const [quantile, ms] of [[0.9, metrics.lag.p90Ms], [0.99, metrics.lag.p99Ms]]) {
    const [low, high] = bucketAt(quantile, lag)
    between(ms / 1000, low * 0.99, high * 1.01, `lag at ${quantile}`)
  }
})

test('one 500 ms block is seen by metrics(), a reader, Prometheus and OTel, and not by a later window', async () => {
  const { blockMs, reads } = await run(async ({ loopscope, inPhase, spin, sleep, settle }) => {
    const { text } = require('loopscope/prometheus')
    const [reader, producer] = [loopscope.reader(), require('loopscope/otel').producer()]
    const read = async () => ({
      text: text(),
      otel: await producer.collect(),
      reader: reader.metrics(),
      whole: loopscope.metrics(),
      window: loopscope.metrics({ windowMs: 1000 }),
    })
    await settle()
    const blockMs = await inPhase('timers', () => spin(500))
    await settle()
    const first = await read()
    await sleep(1500)
    return { blockMs, reads: [first, await read()] }
  }, { options: ONLY_PLANTED })

  const [first, later] = reads
  for (const { stalls } of [first.whole, first.reader, first.window, later.whole]) {
    assert.equal(stalls.count, 1)
    covers(stalls.totalMs, blockMs, 'the stall')
  }
  assert.deepEqual([later.reader.stalls.count, later.window.stalls.count], [0, 0])
  for (const { text, otel } of reads) {
    assert.match(text, /^loopscope_stalls_total\{cause="callback"\} 1$/m)
    covers(text.match(/^loopscope_stall_seconds_total (.*)$/m)[1] * 1000, blockMs, 'the stall in Prometheus')
    assert.equal(sumOf(pointsOf(otel, 'loopscope.stalls')), 1)
    covers(sumOf(pointsOf(otel, 'loopscope.stall.time')) * 1000, blockMs, 'the stall in OTel')
    const [low, high] = bucketAt(1, pointsOf(otel, 'loopscope.task.duration')[0].value)
    between(first.whole.tasks.maxMs / 1000, low * 0.99, high * 1.01, 'the longest task')
  }
})

test('no bucket ever falls, and deltas add up to the cumulative figures', async () => {
  const { totals, deltas } = await run(async ({ loopscope, spin, sleep }) => {
    const { producer } = require('loopscope/otel')
    const [cumulative, delta] = [producer(), producer({ temporality: 'delta' })]
    const [totals, deltas] = [[], []]
    for (let round = 0; round <= 12; round++) {
      if (round === 12) loopscope.stop()
      totals.push(await cumulative.collect())
      deltas.push(await delta.collect())
      spin(round)
      await sleep(60)
    }
    return { totals, deltas }
  })
  const counts = totals.map(totalsIn)
  counts.slice(1).forEach((later, index) => {
    for (const [key, value] of counts[index]) {
      // A blocker has its series only while it recurs.
      if (later.has(key) || !key.startsWith('loopscope.blocker.time')) assert.ok(later.get(key) >= value, `${key} fell`)
    }
  })
  const added = deltas.map(totalsIn)
  for (const [key, value] of counts.at(-1)) {
    near(added.reduce((sum, delta) => sum + (delta.get(key) ?? 0), 0), value, 1e-9, key)
  }
  const spans = (results) => results.map((result) => pointsOf(result, 'loopscope.lag')[0])
  assert.equal(new Set(spans(totals).map(({ startTime }) => `${startTime}`)).size, 1)
  spans(deltas).reduce((earlier, later) => {
    assert.deepEqual(later.startTime, earlier.endTime)
    return later
  })
  assert.equal(metricsIn(deltas[0])[1].aggregationTemporality, 0)
})

test('what is not measured is left out, and with LOOPSCOPE=off there is only the status', async () => {
  const collect = () => require('loopscope/otel').producer().collect()
  const names = (result) => metricsIn(result).map(({ descriptor }) => descriptor.name)
  const phases = names(await run(collect, { options: { detail: 'phases' } }))
  assert.ok(phases.includes('loopscope.phase.time'))
  assert.deepEqual(phases.filter((name) => /task|drain|tick|gc/.test(name)), [])

  const off = await run(collect, { env: { LOOPSCOPE: 'off' } })
  assert.deepEqual(names(off), ['loopscope.status'])
  const present = pointsOf(off, 'loopscope.status').filter(({ value }) => value === 1)
  assert.deepEqual(present.map(({ attributes }) => attributes['loopscope.state']), ['stopped'])
})

test("a worker thread's points carry its id", async () => {
  const { result, threadId } = await run(async ({ startWorker }) => {
    const worker = startWorker(async () => {
      const { parentPort, threadId } = require('node:worker_threads')
      const { scopeMetrics } = (await require('loopscope/otel').producer().collect()).resourceMetrics
      parentPort.postMessage({ threadId, result: { resourceMetrics: { scopeMetrics } } })
    })
    return (await require('node:events').once(worker, 'message'))[0]
  })
  assert.equal(pointsOf(result, 'loopscope.lag')[0].attributes['thread.id'], threadId)
})

test('two processes that follow the manual differ in their resource, and in every point', async (t) => {
  const sent = []
  const receiver = http.createServer(async (request, response) => {
    sent.push((await json(request)).resourceMetrics[0])
    response.writeHead(200, { 'content-type': 'application/json', connection: 'close' }).end('{}')
  })
  await once(receiver.listen(0, '127.0.0.1'), 'listening')
  t.after(() => receiver.close())
  const [, example] = /## OpenTelemetry\s+```js\n([^]*?)```/.exec(fs.readFileSync(path.join(ROOT, 'docs/fleet.md'), 'utf8'))
  const cwd = project({ 'app.js': `${example.trimEnd()}.shutdown()` })
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${receiver.address().port}` }
  await Promise.all([1, 2].map(() => startNode(['app.js'], { cwd, env }).result()))

  const valueOf = ({ attributes }, name) => attributes.find(({ key }) => key === name).value.stringValue
  const ids = sent.map(({ resource, scopeMetrics }) => {
    const points = scopeMetrics.flatMap(({ metrics }) => metrics).flatMap((m) => (m.sum ?? m.gauge ?? m.exponentialHistogram).dataPoints)
    const ofPoints = new Set(points.map((point) => valueOf(point, INSTANCE)))
    assert.equal(ofPoints.size, 1)
    return [valueOf(resource, 'service.instance.id'), ...ofPoints]
  })
  assert.equal(new Set(ids.flat()).size, 4)
})

test("explicit histograms reach OpenTelemetry's Prometheus exporter, with the buckets of text()", async () => {
  const texts = await run(async ({ loopscope, inPhase, spin, settle }) => {
    await inPhase('timers', () => spin(30))
    await settle()
    loopscope.stop()
    const { PrometheusSerializer } = require('@opentelemetry/exporter-prometheus')
    const { resourceMetrics } = await require('loopscope/otel').producer({ histograms: 'explicit' }).collect()
    return [new PrometheusSerializer().serialize(resourceMetrics), require('loopscope/prometheus').text()]
  })
  const [bridged, own] = texts.map((text) => {
    return Array.from(text.matchAll(/^loopscope_(lag|task|drain)\w*_bucket\{.*le="(.+?)".*\} (\d+)$/gm), (m) => m.slice(1))
  })
  assert.equal(own.length, 32)
  assert.deepEqual(bridged, own)
})

test('a bad option is refused by name', async () => {
  const errors = await run(() => [{ temporality: 'Delta' }, { scale: 3 }, { histograms: 'linear' }].map((options) => {
    try {
      return require('loopscope/otel').producer(options)
    } catch (error) {
      return `${error}`
    }
  }))
  assert.match(errors[0], /^RangeError: .*temporality/)
  assert.match(errors[1], /^TypeError: .*scale/)
  assert.match(errors[2], /^RangeError: .*histograms must be 'exponential' or 'explicit'/)
})
