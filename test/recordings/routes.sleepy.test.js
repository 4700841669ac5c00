'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { before, test } = require('node:test')
const { ROOT, run, startNode, tempDir } = require('../support/child')
const { near } = require('../support/expect')

const file = path.join(tempDir(), 'routes.ndjson')

async function report(recording) {
  const app = startNode([path.join(ROOT, 'bin', 'loopscope.js'), 'report', recording, '--json'])
  await app.result()
  return JSON.parse(app.stdout)
}

let live
before(async () => {
  live = await run(async ({ loopscope, sleep, settle }) => {
    function hashPassword() {
      const began = performance.now()
      while (performance.now() - began < 70) continue
    }
    for (let round = 0; round < 5; round++) {
      await loopscope.withRoute('POST /login', async () => {
        await sleep(10)
        hashPassword()
      })
      await loopscope.withRoute('mail', () => sleep(40).then(() => Promise.reject(new Error('planted')))).catch(() => {})
    }
    await settle()
    loopscope.stop()
    return loopscope.metrics()
  }, { options: { record: file, recordIntervalMs: 100 } })
})

test('a report has the live routes, and the route of stalls, blockers and hotspots', async () => {
  const { routes, stalls, blockers, hotspots } = await report(file)
  assert.deepEqual(routes.map(({ route, requests, errors }) => [route, requests, errors]), [['POST /login', 5, 0], ['mail', 5, 5]])
  assert.deepEqual(routes, live.routes)
  assert.deepEqual(stalls.recent.map(({ route }) => route), live.stalls.recent.map(({ route }) => route))
  for (const list of [blockers, hotspots]) {
    assert.equal(list.find((each) => each.function === 'hashPassword').route, 'POST /login')
  }
})

test('a recording that did not follow routes has none', async () => {
  assert.equal((await report(path.join(ROOT, 'test', 'fixtures', 'recording-v1.ndjson'))).routes, null)
})

test("a rule takes its limit from its route in a baseline, and the alert and its message name the route", async () => {
  const { alert, message, errors } = await run(async ({ loopscope, sleep }, baseline) => {
    const rule = { name: 'slow', metric: 'duration.p99Ms', route: 'mail', above: { baseline: 2 }, windowMs: 10_000 }
    const wrongs = [{ route: 'GET /never' }, { metric: 'lag.p99Ms' }, { route: undefined }, { route: 7 }]
    const errors = wrongs.map((wrong) => {
      try {
        return loopscope.start({ baseline, alerts: [{ ...rule, ...wrong }] })
      } catch (error) {
        return `${error}`
      }
    })
    const seen = { errors }
    const logger = (record) => record.event === 'loopscope.alert' && (seen.message = record.message ?? record.msg)
    loopscope.start({ baseline, logger, alerts: [{ ...rule, name: 'quiet', route: 'POST /login' }, rule] })
    loopscope.on('alert', (alert) => (seen.alert ??= alert))
    for (let ms = 200; !seen.alert; ms *= 2) await loopscope.withRoute('mail', () => sleep(ms))
    return seen
  }, { input: file })
  assert.deepEqual([alert.name, alert.route, alert.metric, alert.state], ['slow', 'mail', 'duration.p99Ms', 'firing'])
  near(alert.limit, 2 * live.routes[1].duration.p99Ms, 1e-9, 'the limit')
  assert.ok(alert.value > alert.limit)
  assert.match(message, /slow.* mail .*duration\.p99Ms/)
  assert.match(errors[0], /^RangeError: .*did not measure duration\.p99Ms of "GET \/never"/)
  assert.match(errors[1], /^RangeError: .*metric must be the path of a number in a Route: requests, /)
  assert.match(errors[2], /^RangeError: .*needs a route/)
  assert.match(errors[3], /^TypeError: .*route must be a non-empty string/)
})
