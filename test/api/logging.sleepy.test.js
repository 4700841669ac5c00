'use strict'

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { launch, run } = require('../support/child')
const { PHASES, QUIET, between, covers, functionsOf, recordsIn } = require('../support/expect')

const labels = { service: 'sso', version: '1.2.3' }

/** Logs one stall and an interval through the named logger, and gives back what that logger wrote. */
async function logThrough({ loopscope, inPhase, spin, sleep }, { name, labels }) {
  const lines = []
  const stream = new (require('node:stream').Writable)({
    write(line, encoding, done) {
      lines.push(JSON.parse(line))
      done()
    },
  })
  const logger = {
    pino: () => require('pino')(stream),
    'a pino child': () => require('pino')(stream).child({ component: 'loop' }),
    bunyan: () => require('bunyan').createLogger({ name: 'app', stream }),
    winston: () => {
      const { createLogger, transports } = require('winston')
      return createLogger({ transports: [new transports.Stream({ stream })] })
    },
    'a function': () => (record) => lines.push(record),
    console: () => console,
  }[name]()
  // Loading a logger can itself stall the loop.
  await loopscope.measure(() => {})
  await sleep(150)
  loopscope.start({ logger, labels, logIntervalMs: 1000 })
  const blockMs = await inPhase('timers', () => spin(150))
  await sleep(1200)
  return { blockMs, lines }
}

describe('records reach the logger as structured fields', { concurrency: 3 }, () => {
  const loggers = {
    pino: { info: 30, warn: 40, message: 'msg' },
    'a pino child': { info: 30, warn: 40, message: 'msg' },
    bunyan: { info: 30, warn: 40, message: 'msg' },
    winston: { info: 'info', warn: 'warn', message: 'message' },
    'a function': null,
  }
  for (const [name, format] of Object.entries(loggers)) {
    test(name, async () => {
      const app = launch(logThrough, { input: { name, labels }, options: QUIET })
      const { blockMs, lines } = await app.result()
      const stalls = lines.filter((line) => line.event === 'loopscope.stall')
      const interval = lines.find((line) => line.event === 'loopscope.metrics')
      assert.equal(stalls.length, 1)
      covers(stalls[0].durationMs, blockMs, 'durationMs')
      assert.equal(stalls[0].phase, 'timers')
      assert.deepEqual(Object.keys(interval.phasesMs).sort(), [...PHASES].sort())
      for (const { pid, threadId, service, version } of lines) {
        assert.deepEqual({ pid, threadId, service, version }, { pid: app.child.pid, threadId: 0, ...labels })
      }
      if (!format) return
      assert.deepEqual([interval.level, stalls[0].level], [format.info, format.warn])
      for (const line of lines) assert.match(line[format.message], /^(?!.*\[object)[^{]+$/)
    })
  }

  test('console', async () => {
    const app = launch(logThrough, { input: { name: 'console', labels }, options: QUIET })
    await app.result()
    for (const field of [/loopscope\.metrics/, /utilization/, /sso/]) assert.match(app.stdout, field)
    for (const field of [/loopscope\.stall/, /durationMs/, /sso/]) assert.match(app.stderr, field)
    assert.doesNotMatch(app.stdout + app.stderr, /\[object Object\]|\[Object\]/)
  })
})

describe('records', { concurrency: true }, () => {
  test('each interval record is compact and covers only its interval', async () => {
    const { blockMs, records } = await run(async ({ loopscope, inPhase, spin, sleep }) => {
      const all = []
      loopscope.start({ logger: (record) => all.push(record), logIntervalMs: 1000 })
      const blockMs = await inPhase('check', () => spin(200))
      await sleep(2100)
      return { blockMs, records: all.filter((record) => record.event === 'loopscope.metrics') }
    }, { options: QUIET })
    assert.equal(records.length, 2)
    const [first, second] = records
    covers(first.phasesMs.check, blockMs, 'phasesMs.check')
    covers(first.lag.maxMs, blockMs, 'lag.maxMs')
    between(first.utilization, 0.15, 0.4, 'utilization')
    between(second.phasesMs.check, 0, blockMs / 2, 'the next phasesMs.check')
    assert.deepEqual([first.stalls.count, second.stalls.count], [1, 0])
    between(first.cpuMs + first.starvedMs, blockMs * 0.8, first.elapsedMs, 'cpuMs and starvedMs')
    assert.equal(first.microtasks.storms, 0)
    const { share, totalMs } = first.hotspots.find((hotspot) => hotspot.function === 'spin') ?? assert.fail(JSON.stringify(first))
    between(share - totalMs / (first.elapsedMs * first.utilization), -0.01, 0.01, "the error of the hotspot's share")
    for (const record of records) {
      between(record.elapsedMs, 800, 1300, 'elapsedMs')
      between(record.iterations, 0, 20, 'iterations')
      assert.equal(record.requests, 0)
      between(JSON.stringify(record).length, 1, 2500, 'the length of a record')
    }
  })

  test('logger: null ends them', async () => {
    const records = await run(async ({ loopscope, inPhase, spin, sleep }) => {
      const records = []
      loopscope.start({ logger: (record) => records.push(record), logIntervalMs: 1000 })
      loopscope.start({ logger: null })
      await inPhase('check', () => spin(130))
      await sleep(1100)
      return records
    }, { options: QUIET })
    assert.deepEqual(records, [])
  })

  test("fifty stalls in one function are all counted, and do not crowd out another's record", async () => {
    const { records, heard, metrics } = await run(async ({ loopscope, inPhase, sleep }) => {
      // A wait is the function's own even on a busy machine, where a spin would be starved.
      const never = new Int32Array(new SharedArrayBuffer(4))
      function noisy() {
        Atomics.wait(never, 0, 0, 25)
      }
      function rare() {
        Atomics.wait(never, 0, 0, 150)
      }
      const records = []
      let heard = 0
      loopscope.on('stall', () => heard++)
      loopscope.start({ logger: (record) => records.push(record), logIntervalMs: 1000, stallThresholdMs: 20 })
      for (let i = 0; i < 50; i++) await inPhase('check', noisy)
      await inPhase('check', rare)
      await sleep(1200)
      return { records, heard, metrics: loopscope.metrics() }
    })
    const stalls = records.filter((record) => record.event === 'loopscope.stall')
    const naming = (name) => stalls.filter((record) => functionsOf(record.stack).includes(name)).length
    between(metrics.stalls.count, 51, 54, 'stalls.count')
    assert.equal(metrics.stalls.recent.length, 32)
    between(heard, 4, 12, 'calls of the listener')
    assert.equal(records.reduce((sum, r) => sum + (r.stallsWithheld ?? 0), heard), metrics.stalls.count)
    between(naming('noisy'), 1, 3, 'records that name noisy')
    assert.equal(naming('rare'), 1)
    assert.equal(records.find((record) => record.topBlocker).topBlocker.caller.function, 'noisy')
    const leftOut = records.reduce((sum, r) => sum + (r.suppressed ?? 0) + (r.stallsSuppressed ?? 0), 0)
    assert.equal(stalls.length + leftOut, metrics.stalls.count)
  })
})

test('a hang line moves the same labels aside as a log record does', async () => {
  const taken = Object.fromEntries(['level', 'message', 'msg', 'time', 'timestamp', 'v', 'labels'].map((name) => [name, 'x']))
  const app = launch(({ inPhase, spin }) => inPhase('timers', () => spin(600)), {
    options: { hangAfterMs: 200, labels: { ...taken, service: 'sso' } },
  })
  await app.result()
  const [hang] = recordsIn(app.stderr, 'loopscope.hang')
  assert.deepEqual([hang.labels, hang.service, hang.level], [taken, 'sso', undefined])
})
