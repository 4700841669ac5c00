'use strict'

// What a record holds, through real loggers, for stalls and alerts that are made up.

const assert = require('node:assert/strict')
const { Writable } = require('node:stream')
const { test } = require('node:test')
const winston = require('winston')
const { createLog } = require('../../lib/logging/log')

const LOGGERS = {
  pino: (stream) => require('pino')({ name: 'app' }, stream),
  bunyan: (stream) => require('bunyan').createLogger({ name: 'app', stream }),
  winston: (stream) => winston.createLogger({
    format: winston.format.combine(winston.format.timestamp(), winston.format.splat(), winston.format.json()),
    transports: [new winston.transports.Stream({ stream })],
  }),
  'a function': (stream) => (record) => stream.write(JSON.stringify(record)),
}

function logTo(name, labels = {}) {
  const lines = []
  const logger = LOGGERS[name](new Writable({ write: (line, encoding, done) => done(void lines.push(JSON.parse(line))) }))
  return { lines, log: createLog(() => ({ logger, labels })) }
}

const stall = (durationMs, name = 'render', startedAt = 0) => {
  const stack = [frame(name, '/app/page.js', 4)]
  return { startedAt, durationMs, phase: 'poll', cause: 'callback', cpuMs: durationMs, starvedMs: 0, stack }
}
const frame = (name, file, line = 7) => ({ function: name, file, line, column: 0 })
const LODASH = '/app/node_modules/lodash/lodash.js'
const repeated = (length, name, file) => Array.from({ length }, () => frame(name, file))

for (const name of Object.keys(LOGGERS)) {
  test(`${name} keeps a label whose name is taken, and the field too`, () => {
    const taken = Object.fromEntries(['phase', 'stack', 'level', 'message', 'msg', 'time', 'timestamp', 'labels'].map((key) => [key, 'x']))
    const { lines, log } = logTo(name, { ...taken, service: 'sso' })
    log.stall(stall(60))
    assert.deepEqual([lines[0].labels, lines[0].service, lines[0].phase], [taken, 'sso', 'poll'])
  })

  test(`${name} gets messages that say what happened, with users' text as text`, () => {
    const { lines, log } = logTo(name)
    log.stall(stall(61.2))
    log.alert({ name: 'slow', metric: 'lag.p99Ms', state: 'firing', value: 123.456789, limit: 100 })
    log.stall(stall(70, '%s\n\x9b\u202e'))
    const messages = lines.map((line) => line.msg ?? line.message)
    assert.equal(messages[0], 'event loop stalled for 61.2 ms in render at page.js:4 (cause: callback). One long callback. Use an asynchronous form, limit the input, or move it to a worker.')
    assert.equal(messages[1], 'event loop alert firing: slow (lag.p99Ms is 123, limit 100)')
    assert.match(messages[2], /in [%％]s\\u000a\\u009b\\u202e at /)
    assert.equal(lines[2].durationMs, 70)
  })
}

for (const name of Object.keys(LOGGERS)) {
  test(`${name} is told the route, the request and the trace, as text`, () => {
    const { lines, log } = logTo(name)
    const odd = { route: 'GET /%s\n', requestId: '%d\x1b[2J', traceId: null }
    log.stall({ ...stall(60), route: 'POST /users/:id', requestId: 'r-1', traceId: 'abc' })
    log.stall({ ...stall(60), ...odd })
    log.alert({ name: 'slow', metric: 'duration.p99Ms', route: odd.route, state: 'firing', value: 2, limit: 1 })
    const messages = lines.map((line) => line.msg ?? line.message)
    assert.match(messages[0], /^event loop stalled for 60 ms on POST \/users\/:id in render at .* Request r-1, trace abc$/)
    assert.match(messages[1], / on GET \/[%％]s\\u000a in .* Request [%％]d\\u001b\[2J$/)
    assert.match(messages[2], /firing: slow on GET \/[%％]s\\u000a \(/)
    assert.deepEqual(lines[1], { ...lines[1], ...odd })
  })
}

test('the summary has the pool, the heaviest routes, and also the slowest and the most failing', () => {
  const { figures } = require('../../lib/cli/recordings').readReport([require('../fixtures/recording-v1').SLOW])
  const routes = Array.from({ length: 100 }, (_, rank) => {
    return { route: `job ${rank}`, requests: 9, errors: rank === 70 ? 3 : 0, duration: { p50Ms: 1, p99Ms: rank === 40 ? 900 : 2 }, loopMs: rank === 0 ? 106 : 1 }
  })
  const wait = { p50Ms: 1, p90Ms: 2, p99Ms: 3, maxMs: 4 }
  const threadPool = { size: 4, utilization: 0.5, wait, lookupWait: { ...wait, maxMs: 5 } }
  const { lines, log } = logTo('a function')
  log.interval({ ...figures, routes, unroutedMs: 7, threadPool })
  log.interval(figures)
  Object.assign(routes[90], { requests: 50 })
  Object.assign(routes[91], { statuses: { 401: 9 } })
  Object.assign(routes[92], { unanswered: 1 })
  log.interval({ ...figures, routes, unroutedMs: 615 })
  assert.deepEqual([lines[0].routesNote, lines[2].routesNote], [null, '75.0% of loop time has no route, so routes are listed by their requests.'])
  assert.deepEqual(lines[2].routes.map(({ route }) => route), [90, 0, 1, 10, 11, 40, 70, 91, 92].map((rank) => `job ${rank}`))
  assert.deepEqual(lines[0].routes.map(({ route }) => route), [0, 1, 2, 3, 4, 40, 70].map((rank) => `job ${rank}`))
  assert.deepEqual([lines[0].routes[0].share, lines[0].unroutedMs, lines[0].threadPool], [0.5, 7, threadPool])
  assert.deepEqual([lines[1].routes, lines[1].unroutedMs, lines[1].threadPool], [null, null, null])
})

test("a label does not replace one of the logger's own fields", () => {
  for (const name of ['pino', 'bunyan']) {
    const { lines, log } = logTo(name, { name: 'x' })
    log.stall(stall(60))
    assert.deepEqual([lines[0].name, lines[0].labels], ['app', { name: 'x' }])
  }
})

test('the rate limit lets through a stall that is clearly worse than those logged before it', () => {
  const { lines, log } = logTo('a function')
  for (const ms of [60, 60, 60, 60, 80, 900, 1000, 60, 2000]) log.stall(stall(ms))
  log.stall(stall(55, 'render', 60_000))
  assert.deepEqual(lines.map((line) => [line.durationMs, line.suppressed]), [[60, 0], [60, 0], [60, 0], [900, 2], [2000, 2], [55, 0]])
})

function recordOf(fields) {
  const { lines, log } = logTo('a function')
  log.stall({ ...stall(100), ...fields })
  return lines[0]
}

test("a stall's message leads with the application's frame, or else the nearest thing to it", () => {
  const [own, sign] = [frame('login', '/app/login.js'), frame('sign', '/app/node_modules/a/node_modules/@acme/jwt/sign.js')]
  const hash = frame('pbkdf2Sync', 'node:internal/crypto/pbkdf2')
  for (const [stack, words] of [
    [[hash, frame('validate', '<anonymous>'), sign, own], 'in login at login.js:7, calling sign (@acme/jwt), busy in pbkdf2Sync (Node)'],
    [[hash, own], 'in login at login.js:7, calling pbkdf2Sync (Node)'],
    [[hash, sign], 'in sign (@acme/jwt) at sign.js:7, calling pbkdf2Sync (Node)'],
    [[frame('node::worker::Message::Deserialize', 'node:native', 0)], 'in node::worker::Message::Deserialize (Node)'],
  ]) {
    assert.equal(recordOf({ stack }).message.split(' (cause')[0], `event loop stalled for 100 ms ${words}`)
  }
})

test('only a callback that is known to have slept is said to have waited', () => {
  assert.match(recordOf({ cpuMs: 2 }).message, /waited.*asynchronous one/)
  for (const fields of [{}, { cpuMs: 2, starvedMs: 70 }, { cpuMs: 2, starvedMs: null }, { cpuMs: null }, { cpuMs: 2, cause: 'suspended' }]) {
    assert.doesNotMatch(recordOf(fields).message, /waited/, JSON.stringify(fields))
  }
})

test('a guilty callback that was also starved for most of its time is said to be both', () => {
  assert.match(recordOf({ cpuMs: 30, starvedMs: 70 }).message, /One long callback\..* also given no CPU for 70 ms\.$/)
  for (const fields of [{ starvedMs: 10 }, { starvedMs: 70, cause: 'starved' }]) assert.doesNotMatch(recordOf(fields).message, /also/)
})

test('a deep stack with long names is logged short, with its culprit and its caller, wherever they are', () => {
  const long = 'x'.repeat(5000)
  for (const [above, between] of [[0, 300], [150, 150], [300, 0], [20, 20]]) {
    const named = [frame('culprit', LODASH), frame('cloneDeep', LODASH), frame('copyGraph', '/app/graph.js')]
    const inner = [...repeated(above, long, 'node:util'), named[0], ...repeated(between, long, LODASH + long), ...named.slice(1)]
    const stack = [...inner, ...repeated(320 - inner.length, long, `/app/${long}`)]
    const { lines, log } = logTo('a function')
    log.stall({ ...stall(100), stack })
    const blocker = { ...named[0], caller: named[2], stack }
    log.alert({ name: 'slow', metric: 'lag.p99Ms', state: 'firing', value: 2, limit: 1, evidence: { blocker } })
    for (const logged of [lines[0], lines[1].evidence.blocker]) {
      assert.deepEqual(logged.stack.filter((each) => each.function.length < 20), named)
      assert.deepEqual([logged.stack.length, logged.framesOmitted], [32, 288])
    }
    for (const line of lines) assert.ok(JSON.stringify(line).length < 16_000)
    assert.equal(blocker.stack.length, 320)
  }
})

test('the rate limit takes a recursion at any depth for one kind of stall', () => {
  const { lines, log } = logTo('a function')
  for (let depth = 1; depth < 20; depth++) {
    log.stall({ ...stall(60), stack: [...repeated(depth, `inner${depth}`, LODASH), ...repeated(depth, 'walk', '/app/tree.js')] })
  }
  assert.equal(lines.length, 3)
})
