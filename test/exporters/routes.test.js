'use strict'

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { run } = require('../support/child')
const { near } = require('../support/expect')

const AWKWARD = 'job "a\\b"} 1'

/** The value of the one series with this name that has all these labels. */
function valueIn(text, name, ...labels) {
  const lines = text.split('\n').filter((line) => line.startsWith(`${name}{`) && labels.every((label) => line.includes(label)))
  assert.equal(lines.length, 1, `${name} ${labels}`)
  return Number(lines[0].split(' ').at(-1))
}

describe('routes', { concurrency: true }, () => {
  test('reach text(), a registry and OpenTelemetry with the figures of metrics()', async () => {
    const { routes, texts, otel } = await run(async ({ loopscope, spin, sleep, settle }, awkward) => {
      const delta = require('loopscope/otel').producer({ temporality: 'delta' })
      const collect = async () => (await delta.collect()).resourceMetrics.scopeMetrics[0].metrics
      const otel = []
      for (let round = 0; round < 3; round++) {
        await loopscope.withRoute('slow', () => sleep(30).then(() => spin(20)))
        await loopscope.withRoute(awkward, () => Promise.reject(new Error('planted'))).catch(() => {})
        await settle()
        if (round === 2) loopscope.stop()
        otel.push(...await collect())
      }
      const { register, text } = require('loopscope/prometheus')
      const registry = require('prom-client').register
      register(registry)
      return { routes: loopscope.metrics().routes, texts: [text(), await registry.metrics()], otel }
    }, { input: AWKWARD, options: { labels: { route: 'blue' } } })

    assert.deepEqual(routes.map(({ route, requests, errors }) => [route, requests, errors]), [['slow', 3, 0], [AWKWARD, 3, 3]])
    for (const { route, requests, errors, loopMs, duration } of routes) {
      for (const text of texts) {
        const value = (name, ...more) => valueIn(text, `loopscope_route_${name}`, `route=${JSON.stringify(route)}`, 'label_route="blue"', ...more)
        assert.deepEqual([value('requests_total'), value('errors_total')], [requests, errors])
        assert.deepEqual([value('duration_seconds_count'), value('duration_seconds_bucket', '"+Inf"')], [requests, requests])
        if (route === 'slow') assert.equal(value('duration_seconds_bucket', '"0.025"'), 0)
        near(value('duration_seconds_sum') * 1000, duration.totalMs, 1e-9, 'the duration')
        near(value('loop_seconds_total') * 1000, loopMs, 1e-9, 'the loop time')
        assert.match(text, /^loopscope_iterations_total\{route="blue"\}/m)
      }
      const sum = (name, of = (value) => value) => otel
        .filter(({ descriptor }) => descriptor.name === `loopscope.route.${name}`)
        .flatMap(({ dataPoints }) => dataPoints)
        .filter(({ attributes }) => attributes['loopscope.route.name'] === route)
        .reduce((total, { value }) => total + of(value), 0)
      assert.deepEqual([sum('requests'), sum('errors'), sum('duration', ({ count }) => count)], [requests, errors, requests])
      near(sum('loop.time') * 1000, loopMs, 1e-9, 'the loop time in OpenTelemetry')
    }
  })

  test('of a worker pool are added up by name, and their number is bounded', async () => {
    const text = await run(async ({ startWorker }) => {
      const { text, includeWorkers } = require('loopscope/prometheus')
      includeWorkers()
      for (let count = 0; count < 2; count++) {
        await require('node:events').once(startWorker(async () => {
          const { withRoute } = require('loopscope')
          require('loopscope/prometheus').reportToMain('hash')
          withRoute('shared', () => {})
          for (let job = 0; job < 150; job++) withRoute(`job ${require('node:worker_threads').threadId} ${job}`, () => {})
          await new Promise((resolve) => setTimeout(resolve, 200))
        }), 'exit')
      }
      return text()
    })
    assert.equal(valueIn(text, 'loopscope_route_requests_total', 'route="shared"', 'thread="hash"'), 2)
    const counts = Array.from(text.matchAll(/^loopscope_route_requests_total.* (\d+)$/gm), ([, count]) => Number(count))
    assert.ok(counts.length <= 101, `${counts.length} routes`)
    assert.equal(counts.reduce((sum, count) => sum + count), 302)
  })

  test("the latest stall's sampled trace is an exemplar in OpenMetrics, and only there", async () => {
    const traceId = '4bf92f3577b34da6a3ce929d0e0e4736'
    const { plain, open, stalls: [stall, unsampled] } = await run(async ({ loopscope, settle }, traceId) => {
      const http = require('node:http')
      // A stall that is starved belongs to no request, and one that waits is not starved.
      const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300)
      const server = http.createServer((_, response) => response.end(block())).listen(0, '127.0.0.1')
      await require('node:events').once(server, 'listening')
      for (const traceparent of [`00-${traceId}-00f067aa0ba902b7-01`, `00-${'b'.repeat(32)}-00f067aa0ba902b7-00`]) {
        const response = await new Promise((resolve) => {
          http.get({ host: '127.0.0.1', port: server.address().port, agent: false, headers: { traceparent } }, resolve)
        })
        response.resume()
        await settle()
      }
      server.close()
      await settle()
      loopscope.stop()
      const { register: registry, Registry } = require('prom-client')
      require('loopscope/prometheus').register(registry)
      const plain = await registry.metrics()
      registry.setContentType(Registry.OPENMETRICS_CONTENT_TYPE)
      return { plain, open: await registry.metrics(), stalls: loopscope.metrics().stalls.recent.filter((each) => each.traceId) }
    }, { input: traceId })
    assert.doesNotMatch(plain, /trace_id/)
    assert.equal(unsampled.traceId, 'b'.repeat(32))
    const exemplars = Array.from(open.matchAll(/^(\S+) \S+ # \{trace_id="(\w+)"\} (\S+) \S+$/gm), (match) => match.slice(1))
    assert.deepEqual(exemplars, [
      [`loopscope_stalls_total{cause="${stall.cause}"}`, traceId, '1'],
      ['loopscope_stall_seconds_total', traceId, `${stall.durationMs / 1000}`],
    ])
  })
})
