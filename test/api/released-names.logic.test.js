'use strict'

// What a release has shown must stay. Add to these lists and to the fixture at a release; never take from them.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { SLOW, CALM, linesOf, saved } = require('../fixtures/recording-v1')
const RELEASED = require('../fixtures/released-names.json')
const { ROOT, run, tempDir } = require('../support/child')
const { cli } = require('../support/cli')
const { publicNames } = require('../support/public-names')

test('exports, fields, metric names and labels', async (t) => {
  const names = await publicNames(ROOT)
  for (const [kind, released] of Object.entries(RELEASED)) {
    await t.test(kind, () => assert.deepEqual(released.filter((name) => !names[kind]?.includes(name)), []))
  }
})

test('options', async () => {
  const options = {
    logger: null,
    logIntervalMs: 1000,
    labels: { service: 'sso' },
    detail: 'phases',
    stallThresholdMs: 100,
    largeDrain: { microtasks: 10, durationMs: 10 },
    hangAfterMs: 1000,
    hangOutput: null,
    alerts: [{ name: 'slow', metric: 'lag.p99Ms', above: { baseline: 2 }, windowMs: 1000, forMs: 0 }],
    baseline: SLOW,
    record: 'out.ndjson',
    recordIntervalMs: 1000,
  }
  // An unknown option throws, which ends the process.
  const status = await run(({ loopscope }) => {
    loopscope.start({ detail: 'full' })
    for (const temporality of ['cumulative', 'delta']) require('loopscope/otel').producer({ temporality })
    return loopscope.metrics({ windowMs: 1000 }).status
  }, { options })
  assert.equal(status, 'running')
})

test('environment variables', async () => {
  const metricsWith = (env) => run(({ loopscope }) => loopscope.metrics(), { env })
  assert.equal((await metricsWith({ LOOPSCOPE: 'off' })).status, 'stopped')
  assert.equal((await metricsWith({ LOOPSCOPE: 'phases' })).tasks, null)
  const file = path.join(tempDir(), 'out.ndjson')
  await metricsWith({ LOOPSCOPE_RECORD: file })
  assert.ok(linesOf(file).length > 0)
  for (const name of ['private-fields', 'tasks', 'microtask-count', 'gc', 'stacks']) {
    assert.match((await metricsWith({ LOOPSCOPE_DISABLE: name })).reason, new RegExp(`LOOPSCOPE_DISABLE has ${name}`))
  }
})

test('commands, flags and exit codes', async () => {
  const written = ['run.ndjson', 'report.html', 'compare.html'].map((name) => path.join(tempDir(), name))
  for (const [code, ...args] of [
    ...['help', '--help', '-h', '--version', '-v'].map((flag) => [0, flag]),
    [7, 'run', '--record', written[0], '--', process.execPath, '-e', 'setTimeout(() => process.exit(7), 20)'],
    [0, 'report', SLOW, '--json', '--html', written[1]],
    [1, 'compare', '--before', CALM, '--after', SLOW, '--json', '--html', written[2]],
    [0, 'compare', '--before', SLOW, '--after', CALM],
    [2, 'compare', '--before', CALM, '--after', saved(linesOf(SLOW)[0])],
    [2, 'report'],
  ]) assert.equal((await cli(args)).code, code, args.join(' '))
  assert.deepEqual(written.filter(fs.existsSync), written)
})
