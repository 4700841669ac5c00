'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { explainedStall } = require('../../lib/wording/causes')
const { lookupAdvice } = require('../../lib/wording/thread-pool')
const { waitingRoutes, waitingText } = require('../../lib/wording/waits')
const { run } = require('../support/child')

const summary = (p99Ms, maxMs = p99Ms) => ({ p99Ms, maxMs })
const pool = (waitMs, lookupMs, utilization = 0) => ({ size: 4, utilization, wait: summary(waitMs), lookupWait: summary(lookupMs) })

/** A minute in which 100 requests took 400 ms each, on an idle loop. */
function said(changes = {}, routeChanges = {}) {
  const route = {
    route: 'GET /a',
    statuses: { 200: 100 },
    duration: { p50Ms: 400, p99Ms: 400, totalMs: 40_000 },
    loopMs: 100,
    slowest: { durationMs: 410, requestId: 'r1', traceId: 't1' },
    ...routeChanges,
  }
  const figures = { elapsedMs: 60_000, utilization: 0.01, busy: { totalMs: 600 }, lag: summary(1, 5), threadPool: null, routes: [route], ...changes }
  return waitingRoutes(figures).map((each) => waitingText(figures, each)).join()
}

test('a slow route on a calm loop waits for I/O, whatever one stall did meanwhile', () => {
  const text = /^GET \/a waits for I\/O, such as a database or another service: .* \(410 ms\) in your tracer: request r1, trace t1$/
  assert.match(said(), text)
  assert.match(said({ lag: summary(1, 900) }), text)
  assert.match(said({}, { loopMs: null }), text)
  assert.match(said({}, { duration: { p50Ms: 5, p99Ms: 400, totalMs: 1000 } }), text)
  assert.match(said({ threadPool: pool(0, 0, 0.2) }), /or for its own job in the thread pool/)
})

test('nothing is put down to I/O that the loop or the pool could explain', () => {
  const explained = [
    said({ lag: summary(300) }),
    said({ utilization: 0.9 }),
    said({ threadPool: pool(300, 300) }),
    said({ threadPool: pool(0, 300) }),
    said({}, { loopMs: 30_000 }),
    said({ busy: { totalMs: 30_000 } }, { loopMs: null }),
    said({ lag: summary(1, 390) }, { duration: { p50Ms: 5, p99Ms: 400, totalMs: 1000 } }),
    said({}, { duration: { p50Ms: 40, p99Ms: 90, totalMs: 4000 } }),
    said({}, { statuses: {} }),
  ]
  assert.deepEqual(explained, explained.map(() => ''))
})

test('lookups are blamed only for a wait that other jobs do not have', () => {
  assert.deepEqual([pool(0, 900), pool(900, 900), pool(0, 40)].map((each) => lookupAdvice(each) !== null), [true, false, false])
})

test('in a nearly full heap, every stall points to a leak', () => {
  const advice = (cause, heapPressure) => explainedStall({ cause, heapPressure, durationMs: 80, cpuMs: 80, starvedMs: 0 })
  for (const cause of ['gc', 'starved', 'callback']) {
    assert.match(advice(cause, 0.9), /leak/)
    assert.doesNotMatch(advice(cause, 0.5), /leak|not at fault/)
  }
})

test("the log gives a waiting route's slowest request", async () => {
  const record = await run(async ({ loopscope, sleep }) => {
    const http = require('node:http')
    const server = http.createServer((_, response) => loopscope.withRoute('GET /slow', () => sleep(1500)).then(() => response.end()))
    await require('node:events').once(server.listen(0, '127.0.0.1'), 'listening')
    return new Promise((resolve) => {
      const logger = (record) => record.event === 'loopscope.waiting' && server.close(() => resolve(record))
      loopscope.start({ logger, logIntervalMs: 1000 })
      const headers = { 'x-request-id': 'slow-one' }
      http.get({ host: '127.0.0.1', port: server.address().port, agent: false, headers }, (response) => response.resume())
    })
  })
  assert.deepEqual([record.level, record.route, record.requestId], ['warn', 'GET /slow', 'slow-one'])
  assert.match(record.message, /^GET \/slow waits for I\/O.*request slow-one$/)
})
