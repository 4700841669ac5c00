'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { NOISE_MS, between } = require('../support/expect')
const { run } = require('./support')

const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736'
const opens = (routes) => Object.fromEntries(routes.map(({ route, open }) => [route, open]))

for (const protocol of ['http', 'http2']) {
  test(`${protocol}: open requests are listed by route, and stay as they were at stop()`, async () => {
    const { running, stopped, later, restarted, tookMs } = await run(async ({ loopscope, sleep, settle }, protocol) => {
      const held = []
      const server = require(protocol).createServer((req, res) => {
        if (req.url === '/named') loopscope.withRoute('named', () => {})
        held.push(res)
      })
      const { ask, close } = await require('./client').connect(server)
      const start = performance.now()
      const answers = ['GET /named', 'GET /named', 'GET /other'].map((line) => ask(line))
      loopscope.job('job', () => new Promise(() => {}))
      while (held.length < 3) await sleep(5)
      await sleep(500)
      const running = loopscope.metrics().routes
      answers.push(ask('GET /named'))
      while (held.length < 4) await sleep(1)
      loopscope.stop()
      const [stopped, tookMs] = [loopscope.metrics().routes, performance.now() - start]
      for (const res of held) res.end()
      await Promise.all([...answers, settle()])
      const later = loopscope.metrics().routes
      loopscope.start()
      close()
      await settle()
      return { running, stopped, later, restarted: loopscope.metrics().routes, tookMs }
    }, { input: protocol })
    assert.deepEqual(opens(running), { named: 2, '(unmatched)': 1, job: 1 })
    assert.deepEqual(opens(stopped), { named: 3, '(unmatched)': 1, job: 1 })
    for (const { oldestOpenMs } of stopped) between(oldestOpenMs, 495, tookMs, 'the age')
    assert.deepEqual(later, stopped)
    assert.deepEqual(restarted.filter(({ open }) => open > 0), [])
  })
}

test('more requests than the kept records are all listed, and all end', async () => {
  const [during, after] = await run(async ({ loopscope, sleep }) => {
    const held = []
    const server = require('node:http').createServer((req, res) => held.push(res))
    for (let n = 0; n < 3000; n++) {
      const socket = new (require('node:stream').Duplex)({ read() {}, write: (chunk, encoding, done) => done() })
      server.emit('connection', socket)
      socket.push('GET / HTTP/1.1\r\nHost: a\r\n\r\n')
    }
    const read = async () => {
      await sleep(400)
      return loopscope.metrics().routes.map(({ open, requests }) => [open, requests])
    }
    while (held.length < 3000) await sleep(5)
    const during = await read()
    for (const res of held) res.end()
    return [during, await read()]
  })
  assert.deepEqual([during, after], [[[3000, 0]], [[0, 3000]]])
})

test('an open request stops waking the loop', async () => {
  const iterations = await run(async ({ loopscope, sleep }) => {
    let held
    const { ask, close } = await require('./client').connect(require('node:http').createServer((req, res) => (held = res)))
    const answer = ask('GET /')
    await sleep(1500)
    const { metrics } = await loopscope.measure(() => sleep(2000))
    held.end()
    await answer
    close()
    return metrics.iterations
  }, { options: { hangAfterMs: 400 } })
  between(iterations, 0, 10, 'the iterations')
})

test("the slowest request of each span has its own ids, though an earlier span's was slower", async () => {
  const slowest = await run(async ({ loopscope, sleep, settle }, traceId) => {
    const app = require('express')().get('/:ms', (req, res) => setTimeout(() => res.end(), Number(req.params.ms)))
    const { ask, close } = await require('./client').connect(require('node:http').createServer(app))
    const reader = loopscope.reader()
    const found = []
    for (const span of [[1, 400, 2], [3, 200, 4]]) {
      for (const ms of span) await ask(`GET /${ms}`, { headers: { 'x-request-id': `r${ms}`, traceparent: `00-${traceId}-00f067aa0ba902b7-01` } })
      await settle()
      await sleep(200)
      found.push(reader.metrics().routes.find(({ route }) => route === 'GET /:ms').slowest)
    }
    close()
    return found
  }, { input: TRACE_ID })
  assert.deepEqual(slowest.map(({ requestId, traceId }) => [requestId, traceId]), [['r400', TRACE_ID], ['r200', TRACE_ID]])
  between(slowest[1].durationMs, 195, 200 + NOISE_MS, 'the duration')
})

test("a request that is answered in another's context has its own trace id", async () => {
  const { slowest, traceIds } = await run(async ({ loopscope, sleep, settle }) => {
    const { context, trace } = require('@opentelemetry/api')
    context.setGlobalContextManager(new (require('@opentelemetry/context-async-hooks').AsyncLocalStorageContextManager)().enable())
    const tracer = new (require('@opentelemetry/sdk-trace-base').BasicTracerProvider)().getTracer('test')
    const [traceIds, waiting] = [{}, []]
    let pool
    const app = require('express')().use((req, res, next) => {
      waiting.push(next)
      pool ??= setInterval(() => waiting.shift()?.(), 20)
    }).get('/opener', (req, res) => res.end()).get('/user', (req, res) => res.end())
    const server = require('node:http').createServer(app)
    // As OpenTelemetry's instrumentation of http does.
    const { emit } = server
    server.emit = (event, ...args) => event !== 'request' ? emit.call(server, event, ...args) : tracer.startActiveSpan('request', (span) => {
      traceIds[`GET ${args[0].url}`] = trace.getActiveSpan() === span && span.spanContext().traceId
      return emit.call(server, event, ...args)
    })
    const { ask, close } = await require('./client').connect(server)
    for (const line of ['GET /opener', 'GET /user']) await ask(line)
    clearInterval(pool)
    close()
    await settle()
    await sleep(200)
    const routes = loopscope.metrics().routes.filter(({ slowest }) => slowest)
    return { slowest: Object.fromEntries(routes.map(({ route, slowest }) => [route, slowest.traceId])), traceIds }
  })
  assert.deepEqual(slowest, traceIds)
})
