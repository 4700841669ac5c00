'use strict'

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { tempDir, launch, run } = require('../support/child')
const { QUIET, between } = require('../support/expect')
const { WITH_HOST_KIT } = require('../support/host-kit')
const { NEEDS_HOOKS } = require('../support/hooks')

const REQUESTS = 10

/** Plants a fault, then serves requests that each stall the loop for long enough to be a hang. */
async function serveThrough({ loopscope, spin, settle }, { fault, requests, pipe }) {
  const fs = require('node:fs')
  const { serve, gatherWarnings } = require(process.env.HOST_KIT)
  const complaints = gatherWarnings()
  let calls = 0
  const fail = () => {
    calls++
    throw new Error('planted')
  }
  const panic = () => require(process.env.INSTANCE).internal.native.provokePanic()
  const faults = {
    'a logger that throws': () => loopscope.start({ logger: { info: fail, warn: fail }, logIntervalMs: 50 }),
    'a logger that rejects': () => loopscope.start({ logger: async () => fail(), logIntervalMs: 50 }),
    'a stall listener that throws': () => loopscope.on('stall', fail),
    'a stall listener that rejects': () => loopscope.on('stall', async () => fail()),
    'an alert listener that throws': () => {
      loopscope.start({ alerts: ['a', 'b'].map((name) => ({ name, metric: 'busy.maxMs', above: 1, windowMs: 1000 })) })
      loopscope.on('alert', fail)
    },
    'a full pipe as hangOutput': () => loopscope.start({ hangOutput: fs.openSync(pipe, 'w') }),
    'a full non-blocking pipe as hangOutput': () => {
      loopscope.start({ hangOutput: fs.openSync(pipe, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK) })
    },
    'a full pipe as record': () => loopscope.start({ record: pipe, recordIntervalMs: 100 }),
    'a full disk under record': () => loopscope.start({ record: '/dev/full', recordIntervalMs: 100 }),
    'a panic on the side thread': panic,
    'a panic on the side thread, with a logger': () => {
      loopscope.start({ logger: ({ event, reason }) => event === 'loopscope.status' && complaints.push(reason) })
      panic()
    },
  }
  const get = await serve(() => spin(100) && 'ok')
  loopscope.start({ hangAfterMs: 20, stallThresholdMs: 10, hangOutput: null })
  faults[fault]()
  const responses = []
  while (responses.length < requests) responses.push(await get('/'))
  await settle()
  // The rest of the API must go on working as well.
  loopscope.stop()
  loopscope.start()
  await loopscope.measure(() => require('loopscope/prometheus').text())
  return { responses, complaints, calls, metrics: loopscope.metrics(), at: Date.now() }
}

/** A named pipe with a reader that never reads, filled to the brim. */
function fullPipe(t) {
  const pipe = path.join(tempDir(), 'pipe')
  execFileSync('mkfifo', [pipe])
  const descriptor = fs.openSync(pipe, fs.constants.O_RDWR | fs.constants.O_NONBLOCK)
  t.after(() => fs.closeSync(descriptor))
  assert.throws(() => fs.writeFileSync(descriptor, Buffer.alloc(1 << 24)), { code: 'EAGAIN' })
  return pipe
}

const PANIC = { status: 'degraded', hooks: true, ...NEEDS_HOOKS }
const faults = {
  'a logger that throws': { says: /logger threw.*planted/s, leastCalls: 2 },
  'a logger that rejects': { says: /logger threw.*planted/s, leastCalls: 2 },
  'a stall listener that throws': { says: /stall listener threw.*planted/s, leastCalls: 3 },
  'a stall listener that rejects': { says: /stall listener threw.*planted/s, leastCalls: 3 },
  'an alert listener that throws': { says: /alert listener threw.*planted/s, leastCalls: 2 },
  'a full pipe as hangOutput': { says: /`hangOutput` cannot be written/ },
  'a full non-blocking pipe as hangOutput': { says: /`hangOutput` cannot be written/ },
  'a full pipe as record': { says: /`record` cannot be written/ },
  'a full disk under record': { says: /`record` cannot be written.*No space/, skip: !fs.existsSync('/dev/full') },
  'a panic on the side thread': { says: /internal error.*side_thread\.rs:\d+.*restart/, ...PANIC },
  'a panic on the side thread, with a logger': { says: /internal error.*restart/, ...PANIC },
}
// A request takes as long on a share of a core.
describe('faults', { concurrency: 3 }, () => {
  for (const [fault, { says, leastCalls = 0, status = 'running', hooks, skip }] of Object.entries(faults)) {
    test(`after ${fault}, requests keep succeeding and the fault is reported once`, { skip }, async (t) => {
      const env = { ...WITH_HOST_KIT.env, INSTANCE: require.resolve('../../lib/monitor/instance') }
      const input = { fault, requests: REQUESTS, pipe: fullPipe(t) }
      const app = launch(serveThrough, { env, input, hooks, execArgv: ['--no-warnings'] })
      const { responses, complaints, calls, metrics, at } = await app.result()
      between(Date.now() - at, 0, 1500, 'the time to exit')
      assert.deepEqual(responses, Array(REQUESTS).fill('200 ok'))
      assert.equal(complaints.length, 1, JSON.stringify(complaints))
      assert.match(complaints[0], says)
      assert.equal(app.stderr, '')
      between(calls, leastCalls, Infinity, 'calls of the faulty function')
      assert.equal(metrics.status, status)
      if (status === 'running') assert.equal(metrics.requests, REQUESTS)
    })
  }
})

test('a slow stall listener is not called again and again for the stalls that it makes itself', async () => {
  const calls = await run(async ({ loopscope, inPhase, spin, sleep }) => {
    let calls = 0
    loopscope.on('stall', () => spin(130) && calls++)
    await inPhase('timers', () => spin(200))
    await sleep(1500)
    return calls
  }, { options: QUIET })
  between(calls, 1, 3, 'calls of the listener after one block')
})
