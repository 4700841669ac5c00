'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { launch } = require('../support/child')
const { between } = require('../support/expect')
const { WITH_HOST_KIT } = require('../support/host-kit')

const AT_ONCE_MS = 1000

async function endWithEverythingOn({ loopscope, report, inPhase, spin, sleep, startWorker }, ending) {
  const { once } = require('node:events')
  const { MeterProvider, MetricReader } = require('@opentelemetry/sdk-metrics')
  const { Registry } = require('prom-client')
  const prometheus = require('loopscope/prometheus')
  const events = new Set()
  require(process.env.HOST_KIT).turnOn(loopscope, { logger: ({ event }) => events.add(event), hangAfterMs: 50 })
  const registry = new Registry()
  prometheus.register(registry)
  prometheus.includeWorkers()
  const reader = new MetricReader({ metricProducers: [require('loopscope/otel').producer()] })
  new MeterProvider({ readers: [reader] })

  const worker = startWorker(({ spin }) => {
    require(process.env.HOST_KIT).turnOn(require('loopscope'), { stallThresholdMs: 5 })
    require('loopscope/prometheus').reportToMain()
    setInterval(spin, 20, 20)
    require('node:worker_threads').parentPort.postMessage('ready')
  })
  await once(worker, 'message')
  worker.unref()

  await inPhase('timers', () => spin(200))
  while (events.size < 3) await sleep(20)
  await Promise.all([registry.metrics(), reader.collect(), prometheus.text()])
  const endings = {
    'an empty loop': () => (process.exitCode = 7),
    'process.exit()': () => process.exit(7),
    'process.exit() in a microtask': () => queueMicrotask(() => process.exit(7)),
    'process.exit() in a stall listener': () => {
      loopscope.on('stall', () => process.exit(7))
      setInterval(spin, 10, 60)
    },
    'an exit listener that starts it again': () => {
      process.on('exit', () => loopscope.start())
      process.exit(7)
    },
    'an uncaught error': () => {
      throw new Error('planted')
    },
    SIGTERM: () => process.kill(process.pid, 'SIGTERM'),
  }
  setImmediate(() => {
    // The end comes while stacks are being taken.
    spin(70)
    report({ events: [...events].sort(), at: Date.now() })
    endings[ending]()
  })
}

const endings = {
  'an empty loop': 7,
  'process.exit()': 7,
  'process.exit() in a microtask': 7,
  'process.exit() in a stall listener': 7,
  'an exit listener that starts it again': 7,
  'an uncaught error': 1,
  SIGTERM: 'SIGTERM',
}
describe('endings', { concurrency: 2 }, () => {
  for (const [ending, outcome] of Object.entries(endings)) {
    test(`with everything on and never stopped, ${ending} ends the process at once and in its own way`, async () => {
      const app = await launch(endWithEverythingOn, { ...WITH_HOST_KIT, input: ending }).ended
      assert.equal(app.signal ?? app.code, outcome, app.stderr)
      const [{ events, at }] = app.reports
      between(Date.now() - at, 0, AT_ONCE_MS, 'the time to exit')
      assert.deepEqual(events, ['loopscope.alert', 'loopscope.metrics', 'loopscope.stall'])
      assert.equal(fs.readdirSync(path.join(app.cwd, 'recordings')).length, 2, 'both threads were recording')
      assert.doesNotMatch(app.stdout + app.stderr, /LoopscopeWarning|loopscope:/)
    })
  }
})
