'use strict'

// What the terminal and the page say of routes and the thread pool.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { reportPage } = require('../../lib/report/page')
const { reportText } = require('../../lib/report/text/report')
const { topText } = require('../../lib/report/text/top')
const { SLOW } = require('../fixtures/recording-v1')

const route = (name, fields) => ({ route: name, requests: 10, errors: 0, duration: { p50Ms: 2, p99Ms: 8 }, loopMs: 10, ...fields })
const pool = (utilization, p99Ms) => ({ size: 4, utilization, wait: { p50Ms: 0, p99Ms, maxMs: 900 } })

/** `whose` goes to its stalls, blockers and hotspots. */
function shown(fields, whose = {}) {
  const report = readReport([SLOW])
  const { figures } = report
  const [blocker] = figures.blockers
  Object.assign(figures, { blockers: [blocker], hotspots: [{ ...blocker }] }, fields)
  for (const each of [...figures.stalls.longest, ...figures.blockers, ...figures.hotspots]) Object.assign(each, whose)
  const page = reportPage(report)
  const words = page.replace(/<(script|style)\b.*?<\/\1>|<!--.*?-->|<[^>]*>/gs, ' ')
  const text = reportText(report).join('\n')
  return { text, page, both: [text, words].map((output) => output.replace(/\s+/g, ' ')) }
}

test('a route has its figures, and the rest of the time is shown as unknown', () => {
  const routes = [route('POST /login', { errors: 3, loopMs: 600 }), route('GET /stream', { requests: 0 })]
  for (const output of shown({ routes, unroutedMs: 390 }).both) {
    assert.match(output, /POST \/login 10 3 2 ms 8 ms 600 ms 60\.0% GET \/stream 0 0 - - 10 ms 1\.0% no request, or unknown 390 ms 39\.0%/i)
  }
})

test('loop time that was not measured is not shown as zero', () => {
  const { text, both } = shown({ routes: Array.from({ length: 12 }, (_, at) => route(`job ${at}`, { loopMs: null })), unroutedMs: null })
  for (const output of both) assert.match(output, /job 0 10 0 2 ms 8 ms - - job 1/)
  assert.match(text, /2 more routes +20 +0 +- +-\n\n/)
})

test('the text keeps a slow or failing route that is light on the loop, and adds up the others', () => {
  const routes = Array.from({ length: 30 }, (_, at) => route(`job ${at}`))
  routes[20].duration.p99Ms = 5000
  routes[25].errors = 1
  const { text, page } = shown({ routes, unroutedMs: 0 })
  assert.match(text, /job 9 .*\n {2}job 20 .*\n {2}job 25 .*\n {2}18 more routes +180 +0 +180 ms +60\.0%/)
  assert.match(page, /job 29/)
})

test('where most loop time has no route, that comes first and routes go by their requests', () => {
  const routes = [route('GET /health', { loopMs: 150 }), route('POST /login', { requests: 900, loopMs: 60 })]
  for (const output of shown({ routes, unroutedMs: 790 }).both) {
    assert.match(output, /79\.0% of loop time has no route.* POST \/login 900 .* GET \/health 10 /)
  }
  for (const output of shown({ routes, unroutedMs: 210 }).both) {
    assert.doesNotMatch(output, /has no route/)
    assert.match(output, /GET \/health 10 .* POST \/login 900 /)
  }
})

test('unanswered requests, statuses and the slowest are shown, unless the recording lacks them', () => {
  const oldestUnanswered = { durationMs: 6500, requestId: '<img>\n', traceId: null }
  const outcomes = { statuses: { none: 2, '4xx': 1, 200: 6, 503: 1 }, abandoned: 3, open: 26, oldestOpenMs: 7000, unanswered: 25, oldestUnanswered }
  const routes = [route('GET /session', { ...outcomes, slowest: { durationMs: 90, requestId: null, traceId: 'abc' } })]
  const { both, page } = shown({ routes, unroutedMs: 0, unanswered: 25 })
  for (const output of both) {
    assert.match(output, /no answer.*25 unanswered requests on GET \/session, the oldest open for 6\.5 s .*Look for a callback/i)
    assert.match(output, /GET \/session 26 7 s 3 90 ms 200: 6, 4xx: 1, 503: 1, none: 2 .*trace abc/)
  }
  assert.doesNotMatch(page, /<img/)
  const top = topText({ threads: [], stalls: [], notes: [], figures: { routes, unroutedMs: 0 } }, 0, { columns: 80, rows: 24 })
  assert.match(top.join('\n'), /the oldest open for 6\.5 s\nRoutes +requests +errors +4xx +open .*\n +GET \/session +10 +0 +1 +26 /)
  for (const output of shown({ routes: [route('GET /', { statuses: null })] }).both) assert.doesNotMatch(output, /Outcomes|no answer/i)
})

test('only a full pool gets advice', () => {
  for (const [threadPool, isFull] of [[pool(0.9, 400), true], [pool(0.6, 2), false], [pool(0, 50), false], [null, false]]) {
    for (const output of shown({ threadPool }).both) assert.equal(output.includes('Raise UV_THREADPOOL_SIZE'), isFull)
  }
  assert.match(shown({ threadPool: pool(0.9, 400) }).text, /^Thread pool: 4 threads, 90\.0% busy; .* p99 400 ms, max 900 ms$/m)
})

test('stalls, blockers and hotspots say whose they were', () => {
  for (const output of shown({}, { route: 'GET /invoice', requestId: 'r-1', traceId: 'abc' }).both) {
    assert.equal(output.match(/mostly on GET \/invoice/g).length, 2)
    assert.match(output, /(?<!mostly) on GET \/invoice.*request r-1, trace abc/i)
  }
})

test('long and odd names stay text, within 120 columns', () => {
  const name = `GET /<img src=x>\x1b[2J\n\u202e${'/segment'.repeat(9)}/end`
  const large = { requests: 9e9, errors: 9e8, duration: { p50Ms: 0.0123, p99Ms: 0.456 }, loopMs: 7e6 }
  const whose = { route: name, requestId: `<script>\r${'x'.repeat(60)}`, traceId: 'f'.repeat(32) }
  const { text, page } = shown({ routes: [route(name, large)], unroutedMs: 1, threadPool: pool(1, 400) }, whose)
  for (const line of text.split('\n')) {
    assert.ok(line.length <= 120, line)
    assert.doesNotMatch(line, /[\p{Cc}\p{Bidi_Control}]/u)
  }
  assert.match(text, /GET \/<img.*….*\/end +9,000,000,000/)
  assert.doesNotMatch(page, /<img|<script>(\r|\\u000d)|\u202e/)
})
