'use strict'

// What a recording says of a loop that is blocked while it is being written.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { readReport } = require('../../lib/cli/recordings')
const { CALM } = require('../fixtures/recording-v1')
const { launch, tempDir } = require('../support/child')
const { cli } = require('../support/cli')

/** Kills the process once its recording has `text`, and gives the recording. */
async function killedAfter(text, main, options) {
  const record = path.join(tempDir(), 'app.ndjson')
  const app = launch(main, { options: { record, ...options }, input: record })
  const has = () => fs.existsSync(record) && text.test(fs.readFileSync(record, 'utf8'))
  while (!has() && app.code === undefined) await sleep(20)
  app.child.kill('SIGKILL')
  await app.ended
  return { record, pid: app.child.pid }
}

function spinForEver() {
  for (;;);
}

test('a hang is recorded at once, long before its line is due, with its function', async () => {
  const { record, pid } = await killedAfter(/"isHang":true.*\n/, spinForEver, { hangAfterMs: 300, recordIntervalMs: 600_000 })
  const [hang, ...others] = readReport([record]).hangs
  assert.deepEqual([hang.pid, hang.ended, hang.phase, hang.stack[0].function, others], [pid, false, 'check', 'spinForEver', []])
  assert.ok(hang.blockedMs >= 300)
  const [text, json] = await Promise.all([cli(['report', record]), cli(['report', '--json', record])])
  assert.match(text.stdout, /^Hangs: 1\n.*hung for at least .* in spinForEver/m)
  assert.deepEqual(JSON.parse(json.stdout).hangs, [hang])
})

test('a block that is killed before hangAfterMs is one hang, however many lines saw it', async () => {
  const { record } = await killedAfter(/("isHang":false.*\n.*){3}/, spinForEver, { hangAfterMs: 600_000, recordIntervalMs: 100 })
  const { hangs } = readReport([record])
  assert.deepEqual(hangs.map(({ ended }) => ended), [false])
  assert.ok(hangs[0].blockedMs >= 1000)
})

test('a loop that recovers says so at once, and has the whole block as a stall', async () => {
  const { record } = await killedAfter(/"isHang":true.*\n.*\n/, (_, record) => {
    const fs = require('node:fs')
    setInterval(() => {}, 1000)
    while (!fs.statSync(record, { throwIfNoEntry: false })?.size);
  }, { hangAfterMs: 300, recordIntervalMs: 600_000 })
  const { hangs, figures } = readReport([record])
  assert.deepEqual(hangs.map(({ ended }) => ended), [true])
  assert.ok(figures.lag.maxMs >= hangs[0].blockedMs - 1)
})

test('a new hang is a regression, however little was recorded, and an old one is a warning', async () => {
  const { record } = await killedAfter(/"isHang":true.*\n/, spinForEver, { hangAfterMs: 300 })
  const compare = async (before) => JSON.parse((await cli(['compare', '--json', '--before', before, '--after', record])).stdout)
  const [fresh, old] = await Promise.all([compare(CALM), compare(record)])
  assert.deepEqual([fresh.verdict, fresh.newHangs.length, old.verdict, old.newHangs], ['regressed', 1, 'inconclusive', []])
  assert.match(fresh.summary[0], /hung for at least .* in spinForEver .*until its recording ended/)
  assert.match(old.warnings[0], /but the before side did the like/)
})
