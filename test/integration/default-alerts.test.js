'use strict'

// The default rules at their true length. The processes run side by side, so the healthy ones have
// been watched for at least as long as the faulty ones took to fire.

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { startService, runLoad } = require('../../examples/sso/harness')
const { DEFAULT_RULES } = require('../../lib/config/alert-rules')
const { project } = require('../support/child')
const { recordsIn } = require('../support/expect')
const { eventually } = require('./prometheus-server')

const LOAD_SECONDS = Math.max(...DEFAULT_RULES.map(({ forMs }) => forMs)) / 1000 + 5

// These block without using a core, which leaves the machine to the services under load.
const BLOCK = 'const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)\n'
const PRELOADS = {
  'slow-start.js': `${BLOCK} for (let i = 0; i < 10; i++) setTimeout(block, 310 * i, 300).unref()`,
  'stuck.js': `${BLOCK} setInterval(block, 1, 200).unref()`,
}

const alertsOf = (service) => recordsIn(service.output(), 'loopscope.alert')
const namesOf = (service) => alertsOf(service).map(({ name, state }) => `${name} ${state}`).sort()

test('the default rules are silent under load, at start-up and when idle, and fire on faults', async (t) => {
  const dir = project(PRELOADS)
  const preloading = (file) => ({ execArgv: ['-r', path.join(dir, file)] })
  const settings = [{}, {}, preloading('slow-start.js'), { style: 'await' }, preloading('stuck.js')]
  const env = { LOG_LEVEL: 'warn' }
  const services = await Promise.all(settings.map((options) => startService({ ...options, env })))
  t.after(() => Promise.all(services.map((service) => service.stop())))
  const [loaded, idle, slowStart, storming, stuck] = services

  const loads = await Promise.all([loaded, storming].map(({ port }) => runLoad({ port, seconds: LOAD_SECONDS })))
  assert.equal(loads[0].failures, 0)
  await eventually(() => {
    assert.deepEqual(namesOf(stuck), ['repeated-stalls firing', 'saturation firing', 'sustained-lag firing'])
  }, 10_000)
  const storm = alertsOf(storming).find(({ name }) => name === 'microtask-storm')
  // Five services and two loads can be more than the machine has cores for.
  assert.match(String(storm?.evidence.cause), /^(microtasks|starved)$/, storming.output())

  assert.ok((await slowStart.metrics()).stalls.totalMs > 2000, 'the slow start was not seen')
  assert.deepEqual([loaded, idle, slowStart].map(alertsOf), [[], [], []])
})
