'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { DEFAULT_RULES } = require('../../lib/config/alert-rules')
const { ROOT, run } = require('../support/child')
const { between, covers } = require('../support/expect')

const LAG = { name: 'slow', metric: 'lag.maxMs', above: 200, windowMs: 1000 }

const statesOf = (alerts) => alerts.map(({ name, state }) => `${name} ${state}`)

// Side by side, as they mostly sleep.
describe('a rule', { concurrency: true }, () => {
  test('fires once with its evidence, and resolves once, for listeners and the logger', async () => {
    const { alerts, records, blockMs } = await run(async ({ loopscope, inPhase, sleep }) => {
      const [alerts, records] = [[], []]
      loopscope.start({ logger: (record) => record.event === 'loopscope.alert' && records.push(record) })
      loopscope.on('alert', (alert) => alerts.push(alert))
      await sleep(1100)
      function hashPasswords() {
        const began = performance.now()
        while (performance.now() - began < 400) continue
        return performance.now() - began
      }
      const blockMs = await inPhase('check', hashPasswords)
      while (alerts.length < 2) await sleep(50)
      await sleep(500)
      return { alerts, records, blockMs }
    }, { options: { alerts: [LAG], labels: { service: 'sso' } } })

    assert.deepEqual(statesOf(alerts), ['slow firing', 'slow resolved'])
    const [firing, resolved] = alerts
    assert.deepEqual([firing.metric, firing.limit], ['lag.maxMs', 200])
    covers(firing.value, blockMs, 'the value')
    const { phase, cause, blocker } = firing.evidence
    assert.deepEqual([phase, cause, blocker.function], ['check', 'callback', 'hashPasswords'])
    between(resolved.value, 0, 160, 'the value on resolving')
    assert.equal(resolved.evidence, undefined)
    assert.deepEqual(records.map(({ level, service }) => `${level} ${service}`), ['warn sso', 'info sso'])
    assert.deepEqual(records[0].evidence, firing.evidence)
  })

  test('with forMs ignores one block, fires on a run of them, and does not flap in the gaps', async () => {
    const { afterOne, alerts } = await run(async ({ loopscope, sleep }) => {
      const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250)
      const alerts = []
      loopscope.on('alert', (alert) => alerts.push(alert))
      block()
      await sleep(2000)
      const afterOne = alerts.length
      while (alerts.length === 0) await sleep(block() && 200)
      // Long enough for the window to empty, but not for half a window more.
      await sleep(1000)
      block()
      await sleep(300)
      return { afterOne, alerts }
    }, { options: { alerts: [{ ...LAG, forMs: 1800 }] } })
    assert.equal(afterOne, 0)
    assert.deepEqual(statesOf(alerts), ['slow firing'])
  })

  test('keeps firing through a reconfiguration, and resolves when it is taken away', async () => {
    const always = { name: 'always', metric: 'elapsedMs', above: 1, windowMs: 1000 }
    const { kept, alerts } = await run(async ({ loopscope, sleep }, always) => {
      const alerts = []
      loopscope.on('alert', (alert) => alerts.push(alert))
      while (alerts.length === 0) await sleep(50)
      loopscope.start({ alerts: [{ name: 'never', metric: 'requests', above: 1 }, always] })
      await sleep(400)
      const kept = alerts.length
      loopscope.start({ alerts: [] })
      while (alerts.length === kept) await sleep(50)
      return { kept, alerts }
    }, { input: always, options: { alerts: [always] } })
    assert.equal(kept, 1)
    assert.deepEqual(statesOf(alerts), ['always firing', 'always resolved'])
  })

  test('on a figure that is not measured never fires', async () => {
    const rules = ['tasks.count', 'iterations'].map((metric) => ({ name: metric, metric, above: 0, windowMs: 1000 }))
    const alerts = await run(async ({ loopscope, sleep }) => {
      const alerts = []
      loopscope.on('alert', (alert) => alerts.push(alert))
      while (alerts.length === 0) await sleep(50)
      await sleep(300)
      return alerts
    }, { options: { detail: 'phases', alerts: rules } })
    assert.deepEqual(statesOf(alerts), ['iterations firing'])
  })
})

test('a bad rule is refused by name, and changes nothing', async () => {
  const cases = [
    [{ metric: 'lag.p98Ms' }, /^RangeError: .*"bad".*metric.*lag\.p99Ms.*'lag\.p98Ms'/],
    [{ metric: 'lag' }, /^RangeError: .*"bad".*metric/],
    [{ metric: 'status' }, /^RangeError: .*"bad".*metric/],
    [{ metric: 'statuses.401' }, /^RangeError: .*"bad".*needs a route/],
    [{ metric: 'statuses.499', route: 'GET /' }, /^RangeError: .*"bad".*metric.*431.*4xx.*'statuses\.499'/],
    [{ metric: 'statusShare.401', route: 'GET /', above: 20 }, /^RangeError: .*"bad".*above must be below 1/],
    [{ metric: 'blockers.length' }, /^RangeError: .*"bad".*metric/],
    [{ metric: 'utilization', above: 90 }, /^RangeError: .*"bad".*above must be below 1/],
    [{ above: -1 }, /^RangeError: .*"bad".*above/],
    [{ above: '100' }, /^TypeError: .*"bad".*above/],
    [{ above: null }, /^TypeError: .*"bad".*above/],
    [{ windowMs: 999 }, /^RangeError: .*"bad".*windowMs/],
    [{ windowMs: 900_001 }, /^RangeError: .*"bad".*windowMs/],
    [{ forMs: -1 }, /^RangeError: .*"bad".*forMs/],
    [{ below: 1 }, /^TypeError: .*"bad".*below/],
    [{ name: '' }, /^TypeError: .*alerts\[1\].*name/],
    [{ name: 'slow' }, /^RangeError: .*two rules named "slow"/],
  ].map(([change, expected]) => [[LAG, { ...LAG, name: 'bad', ...change }], expected])
  cases.push([[{ name: 'bad', above: 1 }], /^TypeError: .*"bad".*metric/])
  cases.push([LAG, /^TypeError: .*alerts must be an array/])

  const { errors, tasks } = await run(async ({ loopscope, settle }, lists) => {
    const errors = [...lists, [{ name: 'bad', metric: 'requests', above: NaN }]].map((alerts) => {
      try {
        return loopscope.start({ detail: 'phases', alerts }) ?? 'accepted'
      } catch (error) {
        return `${error}`
      }
    })
    await settle()
    return { errors, tasks: loopscope.metrics().tasks }
  }, { input: cases.map(([alerts]) => alerts) })
  cases.forEach(([, expected], index) => assert.match(errors[index], expected))
  assert.match(errors.at(-1), /^RangeError: .*"bad".*above.*NaN/)
  assert.notEqual(tasks, null)
})

test('every measured number in Metrics can be watched', async () => {
  const watched = await run(({ loopscope }) => {
    const paths = (value, path) => {
      if (typeof value === 'number') return [path.join('.')]
      if (value === null || typeof value !== 'object' || Array.isArray(value)) return []
      return Object.entries(value).flatMap(([key, field]) => paths(field, [...path, key]))
    }
    const metrics = paths(loopscope.metrics(), []).filter((path) => path !== 'from' && path !== 'to')
    for (const metric of metrics) loopscope.start({ alerts: [{ name: metric, metric, above: 0.5 }] })
    return metrics
  })
  assert.ok(watched.includes('gc.major.p999Ms'))
})

test('docs/alerts.md gives the default rules as they are', () => {
  const page = fs.readFileSync(path.join(ROOT, 'docs', 'alerts.md'), 'utf8')
  for (const { name, metric, above, windowMs, forMs } of DEFAULT_RULES) {
    const row = `| \`${name}\` | \`${metric}\` | ${above} | ${windowMs / 1000} s | ${forMs / 1000} s |`
    assert.ok(page.includes(row), row)
  }
})
