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
  return { startedAt, durationMs, phase: 'poll', cause: 'callback', stack: [{ function: name, file: '/app/page.js', line: 4 }] }
}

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
