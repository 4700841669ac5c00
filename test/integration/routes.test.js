'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../routes/support')
const { between, near } = require('../support/expect')

test('percentiles of duration are those that the server times itself', async () => {
  const { own, duration } = await run(async ({ loopscope }) => {
    const { connect, counts } = require('./client')
    const own = []
    const app = require('express')().get('/wait/:ms', (req, res) => setTimeout(() => res.end(), Number(req.params.ms)))
    const { ask, close } = await connect(require('node:http').createServer((req, res) => {
      const start = performance.now()
      res.on('finish', () => own.push(performance.now() - start))
      app(req, res)
    }))
    await Promise.all(Array.from({ length: 20 }, async (_, client) => {
      for (let n = 0; n < 20; n++) await ask(`GET /wait/${20 + (client * 7 + n * 13) % 80}`)
    }))
    close()
    await counts(loopscope)
    return { own: own.sort((a, b) => a - b), duration: loopscope.metrics().routes[0].duration }
  })
  assert.equal(duration.count, 400)
  for (const rank of [50, 90, 99]) near(duration[`p${rank}Ms`], own[rank * 4 - 1], 0.1, `p${rank}`)
})

test('distinct URLs, ids and job names, and jobs that never end, leave memory flat', async () => {
  const { grownBytes, routes } = await run(async ({ loopscope }) => {
    const { connect, counts } = require('./client')
    const express = require('express')
    const app = express().use('/t/:tenant', express.Router().get('/:id', (req, res) => res.end()))
    const { ask, close } = await connect(require('node:http').createServer(app))
    async function heapAfter(from, to) {
      for (let n = from; n < to; n += 2) {
        await Promise.all([`GET /t/${n}/${n}`, `GET /${n}`].map((line) => ask(line, { headers: { 'x-request-id': line } })))
        for (let job = 0; job < 50; job++) loopscope.withRoute(`job ${n} ${job}`, () => job < 10 ? new Promise(() => {}) : null)
      }
      globalThis.gc()
      return process.memoryUsage().heapUsed
    }
    const before = await heapAfter(0, 4000)
    const grownBytes = await heapAfter(4000, 14_000) - before
    close()
    return { grownBytes, routes: await counts(loopscope) }
  }, { execArgv: ['--expose-gc'], timeoutMs: 120_000 })
  between(grownBytes, -Infinity, 1_000_000, 'the growth of the heap')
  assert.equal(Object.keys(routes).length, 100)
  assert.deepEqual([routes['GET /t/:tenant/:id'], routes['(unmatched)']], [[7000, 0], [7000, 0]])
})

test("dd-trace's spans stay with their requests, and its wrapped routers are still named", async () => {
  const { kept, counts } = await run(async ({ sleep }) => {
    const { connect, counts } = require('./client')
    const agent = await connect(require('node:http').createServer((req, res) => req.resume().on('end', () => res.end('{}'))).unref())
    const tracer = require('dd-trace').init({ url: `http://127.0.0.1:${agent.port}`, flushInterval: 60_000 })
    const [loopscope, express] = [require('loopscope'), require('express')]
    const kept = []
    const users = express.Router().get('/:id', async (req, res) => {
      const span = tracer.scope().active()
      await sleep(5)
      kept.push(tracer.scope().active() === span && span.context().toTraceId() === req.params.id)
      res.end()
    })
    const { ask, close } = await connect(require('node:http').createServer(express().use('/users', users)))
    tracer.use('http', { client: false })
    await Promise.all([1, 2, 3].map((id) => ask(`GET /users/${id}`, { headers: { 'x-datadog-trace-id': id, 'x-datadog-parent-id': 9 } })))
    close()
    return { kept, counts: await counts(loopscope) }
  }, {
    load: false,
    env: { DD_INSTRUMENTATION_TELEMETRY_ENABLED: 'false', DD_REMOTE_CONFIGURATION_ENABLED: 'false', DD_CRASHTRACKING_ENABLED: 'false' },
  })
  assert.deepEqual(kept, [true, true, true])
  assert.deepEqual(counts['GET /users/:id'], [3, 0])
})
