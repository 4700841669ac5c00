'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { QUIET, near } = require('../support/expect')
const { run } = require('./support')

const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736'

test('stalls have the route, request id and trace id, whether the request has ended or not', async () => {
  const stalls = await run(async ({ loopscope, sleep, settle }, traceId) => {
    const { block } = require('./client')
    const app = require('express')()
    app.get('/ends/:id', (req, res) => res.end(block(200)))
    app.get('/goes-on/:id', async (req, res) => {
      await sleep(5)
      block(200)
      await sleep(300)
      res.end()
    })
    app.post('/body', (req, res) => req.resume().on('end', () => res.end(block(200))))
    const { ask, close } = await require('./client').connect(require('node:http').createServer(app))
    await settle()
    const stalls = []
    loopscope.on('stall', ({ durationMs, route, requestId, traceId }) => durationMs >= 195 && stalls.push([route, requestId, traceId]))
    for (const line of ['GET /ends/1', 'GET /goes-on/2', 'POST /body']) {
      const headers = { 'x-request-id': line, traceparent: `00-${traceId}-00f067aa0ba902b7-01` }
      await ask(line, { headers, body: line.startsWith('POST') ? Buffer.alloc(500_000) : undefined })
      await settle()
    }
    // Listeners get only three stalls in a row.
    await sleep(1000)
    loopscope.withRoute('job', () => block(200))
    await sleep(400)
    close()
    return stalls
  }, { input: TRACE_ID, options: QUIET })
  assert.deepEqual(stalls, [
    ['GET /ends/:id', 'GET /ends/1', TRACE_ID],
    ['GET /goes-on/:id', 'GET /goes-on/2', TRACE_ID],
    ['POST /body', 'POST /body', TRACE_ID],
    ['job', null, null],
  ])
})

test("the active OpenTelemetry span gives the trace id, and the application's contexts stay as they are", async () => {
  const { stall, traceId, kept } = await run(async ({ loopscope, sleep }) => {
    const { block } = require('./client')
    const { context, trace } = require('@opentelemetry/api')
    context.setGlobalContextManager(new (require('@opentelemetry/context-async-hooks').AsyncLocalStorageContextManager)().enable())
    const tracer = new (require('@opentelemetry/sdk-trace-base').BasicTracerProvider)().getTracer('test')
    const storage = new (require('node:async_hooks').AsyncLocalStorage)()
    const kept = []
    let traceId
    const app = require('express')().get('/:ms', async (req, res) => {
      const span = trace.getActiveSpan()
      await sleep(5)
      block(Number(req.params.ms))
      traceId = span.spanContext().traceId
      await loopscope.withRoute('traced', () => sleep(1))
      kept.push(storage.getStore() === req && trace.getActiveSpan() === span)
      res.end()
    })
    const { ask, close } = await require('./client').connect(require('node:http').createServer((req, res) => {
      storage.run(req, () => tracer.startActiveSpan('request', () => app(req, res)))
    }))
    const headers = { traceparent: `00-${'1'.repeat(32)}-00f067aa0ba902b7-01` }
    await Promise.all([0, 0, 0].map((ms) => ask(`GET /${ms}`, { headers })))
    await ask('GET /200', { headers })
    await sleep(400)
    close()
    return { stall: loopscope.metrics().stalls.recent.findLast(({ route }) => route), traceId, kept }
  }, { options: QUIET })
  assert.deepEqual(kept, [true, true, true, true])
  assert.match(traceId, /^[0-9a-f]{32}$/)
  assert.equal(stall.traceId, traceId)
})

async function interleave({ loopscope, spin, sleep }, { protocol, callbacks }) {
  const { connect, counts } = require('./client')
  const own = { 3: 0, 6: 0, 12: 0 }
  const server = require(protocol).createServer((req, res) => {
    const ms = req.url.slice(1)
    loopscope.withRoute(ms, async () => {
      for (let step = 0; step < 4; step++) {
        const work = () => (own[ms] += spin(Number(ms)))
        if (callbacks) await new Promise((resolve) => setTimeout(() => resolve(work()), 1))
        else await sleep(1).then(work)
      }
      res.end()
    })
  })
  const { ask, close } = await connect(server)
  await Promise.all(Object.keys(own).map(async (ms) => { for (let n = 0; n < 25; n++) await ask(`GET /${ms}`) }))
  close()
  await counts(loopscope)
  const { routes, starvedMs } = loopscope.metrics()
  return { own, routes, starvedMs }
}

for (const [title, input, routes] of [
  ['awaits over HTTP/1.1', { protocol: 'http' }, true],
  ['awaits over HTTP/2', { protocol: 'http2' }, true],
  ["callbacks, with 'async-hooks'", { protocol: 'http', callbacks: true }, 'async-hooks'],
]) {
  test(`interleaved handlers each get their own loop time: ${title}`, async () => {
    const result = await run(interleave, { input, options: { routes } })
    for (const [name, ownMs] of Object.entries(result.own)) {
      const { loopMs } = result.routes.find(({ route }) => route === name)
      near(loopMs, ownMs, 0.25 + (result.starvedMs ?? 0) / ownMs, `the loop time of ${name}`)
    }
  })
}
