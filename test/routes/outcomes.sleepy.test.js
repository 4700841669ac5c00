'use strict'

// Statuses, and abandoned, open, unanswered and slowest requests, from a real server to every output.

const assert = require('node:assert/strict')
const path = require('node:path')
const { before, test } = require('node:test')
const { project } = require('../support/child')
const { cli } = require('../support/cli')
const { run } = require('./support')

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736'

async function serve({ loopscope, sleep }, traceId) {
  const { get } = require('node:http')
  const seen = { log: [], alerts: [] }
  loopscope.on('alert', (alert) => seen.alerts.push(alert))
  loopscope.start({
    logger: (record) => seen.log.push(record),
    logIntervalMs: 200,
    hangAfterMs: 500,
    alerts: [
      { name: 'refused', route: 'GET /login', metric: 'statusShare.4xx', above: 0.25 },
      { name: 'calm', route: 'GET /login', metric: 'statusShare.401', above: 0.9 },
      { name: 'piling up', route: 'GET /session', metric: 'open', above: 4 },
      { name: 'stuck', metric: 'unanswered', above: 0 },
    ],
  })
  const app = require('express')()
    .get('/login', ({ query }, response) => setTimeout(() => response.status(Number(query.status)).end(), Number(query.ms ?? 0)))
    .get('/session', ({ query }, response) => query.lost || response.end())
    .get('/poll', (_, response) => response.locals)
    .get('/download', (_, response) => response.write('part'))
  const { ask, port } = await require('./client').connect(require('node:http').createServer(app))
  const open = (path, headers) => get({ host: '127.0.0.1', port, path, headers, agent: false }).on('error', () => {})
  const until = async (holds) => { while (!holds()) await sleep(50) }
  const routeOf = (name) => loopscope.metrics().routes.find(({ route }) => route === name)

  await ask('GET /login?status=200&ms=600', { headers: { 'x-request-id': 'slowest' } })
  await ask('GET /session')
  await until(() => routeOf('GET /session')?.requests)
  const reader = loopscope.reader()
  await ask('GET /login?status=401&ms=300', { headers: { 'x-request-id': 'later', traceparent: `00-${traceId}-00f067aa0ba902b7-01` } })
  for (const status of [200, 401, 499, 503]) await ask(`GET /login?status=${status}`)

  const [cancelled, gaveUp] = [open('/download'), open('/session?lost=1')]
  await require('node:events').once(cancelled, 'response')
  await until(() => routeOf('GET /session').open === 1)
  for (const request of [cancelled, gaveUp]) request.destroy()
  await until(() => routeOf('GET /session').errors === 1)

  for (const path of ['/poll', '/download']) open(path)
  open('/session?lost=1', { 'x-request-id': 'oldest' })
  await until(() => routeOf('GET /session').open === 1)
  for (let count = 0; count < 4; count++) open('/session?lost=1')
  await until(() => seen.alerts.length === 3 && seen.log.some(({ event }) => event === 'loopscope.unanswered') && seen.log.at(-1).unanswered === 5)
  loopscope.stop()
  const { resourceMetrics } = await require('loopscope/otel').producer().collect()
  setTimeout(process.exit, 200)
  return {
    ...seen,
    metrics: loopscope.metrics(),
    later: reader.metrics(),
    scrape: require('loopscope/prometheus').text(),
    otel: resourceMetrics.scopeMetrics[0].metrics,
  }
}

const record = path.join(project({}), 'run.ndjson')
const byName = (routes) => Object.fromEntries(routes.map((route) => [route.route, route]))
const countsOf = (routes) => Object.fromEntries(routes.map(({ route, statuses, errors, abandoned, open, unanswered }) => {
  return [route, { statuses, errors, abandoned, open, unanswered }]
}))
const NONE = { statuses: {}, errors: 0, abandoned: 0, open: 0, unanswered: 0 }
const TRUTH = {
  'GET /login': { ...NONE, statuses: { 200: 2, 401: 2, '4xx': 1, 503: 1 }, errors: 1 },
  'GET /session': { ...NONE, statuses: { 200: 1, none: 1 }, errors: 1, open: 5, unanswered: 5 },
  'GET /poll': { ...NONE, open: 1 },
  'GET /download': { ...NONE, statuses: { 200: 1 }, abandoned: 1, open: 1 },
}
const named = (routes) => routes.filter(({ route }) => route in TRUTH)

let seen
before(async () => { seen = await run(serve, { input: TRACE, options: { record, recordIntervalMs: 200 } }) })

test('metrics() has them, and a reader has the slowest of its own span', () => {
  assert.deepEqual(countsOf(named(seen.metrics.routes)), TRUTH)
  const [whole, later] = [seen.metrics, seen.later].map(({ routes }) => byName(routes)['GET /login'])
  assert.deepEqual(whole.slowest, { durationMs: whole.duration.maxMs, requestId: 'slowest', traceId: null })
  assert.deepEqual(later.slowest, { durationMs: later.duration.maxMs, requestId: 'later', traceId: TRACE })
  const { oldestOpenMs, oldestUnanswered } = byName(seen.metrics.routes)['GET /session']
  assert.ok(oldestOpenMs >= 500)
  assert.deepEqual([seen.metrics.unanswered, oldestUnanswered], [5, { durationMs: oldestOpenMs, requestId: 'oldest', traceId: null }])
})

test('one warning names the route and its oldest request, and none a poll or a download', () => {
  const warnings = seen.log.filter(({ event }) => event === 'loopscope.unanswered')
  assert.deepEqual(warnings.map(({ level, route, requestId }) => [level, route, requestId]), [['warn', 'GET /session', 'oldest']])
  assert.match(warnings[0].message, /^\d unanswered requests? on GET \/session, .*open for .* \(request oldest\)\. Look for/)
  const intervals = seen.log.flatMap(({ routes }) => routes ?? [])
  assert.equal(intervals.reduce((sum, { statuses }) => sum + (statuses[401] ?? 0), 0), 2)
  assert.equal(intervals.findLast(({ route }) => route === 'GET /session').open, 5)
})

test('rules fire on a share of statuses, on open requests and on unanswered ones', () => {
  assert.deepEqual(seen.alerts.map(({ name }) => name).sort(), ['piling up', 'refused', 'stuck'])
  assert.deepEqual(seen.alerts.find(({ name }) => name === 'stuck').evidence, { phase: null, cause: null, blocker: null, route: 'GET /session' })
})

test('both exporters have them', () => {
  for (const [route, { statuses, abandoned, open, unanswered }] of Object.entries(TRUTH)) {
    const points = (name) => seen.otel.find(({ descriptor }) => descriptor.name === `loopscope.route.${name}`)
      .dataPoints.filter(({ attributes }) => attributes['loopscope.route.name'] === route)
    const lines = (name) => seen.scrape.split('\n').filter((line) => line.startsWith(`loopscope_route_${name}{`) && line.includes(`route="${route}"`))
    const valueOf = (line) => Number(line.split(' ').at(-1))
    assert.deepEqual(Object.fromEntries(points('statuses').map(({ attributes, value }) => [attributes['loopscope.route.status'], value])), statuses)
    assert.deepEqual(Object.fromEntries(lines('statuses_total').map((line) => [/status="(\w+)"/.exec(line)[1], valueOf(line)])), statuses)
    assert.deepEqual(['abandoned', 'open_requests', 'unanswered_requests'].map((name) => points(name)[0].value), [abandoned, open, unanswered])
    assert.deepEqual(['abandoned_total', 'open_requests', 'unanswered_requests'].map((name) => valueOf(lines(name)[0])), [abandoned, open, unanswered])
    assert.equal(Math.round(valueOf(lines('oldest_open_seconds')[0]) * 1000), Math.round(byName(seen.metrics.routes)[route].oldestOpenMs))
  }
})

test('the recording has them, and its report leads with the requests that got no answer', async () => {
  const { routes } = JSON.parse((await cli(['report', '--json', record])).stdout)
  assert.deepEqual(countsOf(named(routes)), TRUTH)
  assert.deepEqual(byName(routes)['GET /login'].slowest, byName(seen.metrics.routes)['GET /login'].slowest)
  const { stdout } = await cli(['report', record])
  assert.match(stdout, /^No answer: 5 requests.*\n {2}5 unanswered requests on GET \/session, .*\(request oldest\)[^]*most on GET \/session[^]*^Lag/m)
  assert.match(stdout, /^ {2}GET \/login +0 +- +0 +\S+ m?s +200: 2, 401: 2, 4xx: 1, 503: 1$[^]*slowest on GET \/login: request slowest$/m)
})
