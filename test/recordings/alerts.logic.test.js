'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { launch, tempDir } = require('../support/child')
const { cli } = require('../support/cli')

test('a recording keeps alerts that nobody listens to, and a late listener still hears of them', async () => {
  const record = path.join(tempDir(), 'app.ndjson')
  const alerts = [
    { name: 'long', metric: 'busy.maxMs', above: 100, windowMs: 60_000 },
    { name: 'always', metric: 'iterations', above: 0, windowMs: 60_000 },
  ]
  const app = launch(async ({ loopscope, inPhase, spin, sleep }, { record, alerts }) => {
    const fs = require('node:fs')
    await inPhase('timers', function holdTheLoop() { spin(400) })
    while (!fs.existsSync(record) || !fs.readFileSync(record, 'utf8').includes('"long"')) await sleep(50)
    const heard = []
    loopscope.on('alert', ({ name, state }) => heard.push(`${name} ${state}`))
    while (heard.length < 2) await sleep(20)
    loopscope.start({ alerts: alerts.slice(1) })
    while (heard.length < 3) await sleep(20)
    return heard
  }, { options: { record, recordIntervalMs: 100, alerts }, input: { record, alerts } })
  assert.deepEqual(await app.result(), ['long firing', 'always firing', 'long resolved'])

  const report = readReport([record])
  const [always, long, ...others] = report.alerts
  assert.deepEqual([always.name, always.resolvedAt, always.lastSeenAt, others], ['always', null, report.figures.to, []])
  assert.deepEqual([long.pid, long.limit, long.blocker.function], [app.child.pid, 100, 'spin'])
  assert.ok(long.value >= 390 && long.resolvedAt >= long.firedAt)

  const [text, json] = await Promise.all([cli(['report', record]), cli(['report', '--json', record])])
  assert.match(text.stdout, /^Alerts: 2\n.* UTC: always fired in \S+ pid \d+; still firing at [^]* long fired .*; resolved after /m)
  assert.deepEqual(JSON.parse(json.stdout).alerts, report.alerts)
})
