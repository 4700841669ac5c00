'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { loadAnalyser } = require('../../lib/native/binding')
const { topText } = require('../../lib/report/text/top')
const { PROFILED, SLOW, recordsOf } = require('../fixtures/recording-v1')
const { launch, tempDir } = require('../support/child')
const { cli, refused } = require('../support/cli')

const NOW = Date.now()
const [STALLED] = recordsOf(SLOW).filter(({ stalls }) => stalls.count > 0)

/** Line `seq` of process `pid`, which ended `ago` ms before NOW. */
function line(pid, seq, ago, fields = {}, record = STALLED) {
  const stalls = { ...record.stalls, recent: record.stalls.recent.slice(0, 1).map((stall) => ({ ...stall, startedAt: NOW - ago - 500 })) }
  const origin = { ...record.origin, pid }
  return `${JSON.stringify({ ...record, run: `run${pid}`, seq, origin, from: NOW - ago - 1000, to: NOW - ago, intervalMs: 1000, stalls, ...fields })}\n`
}

function following(...paths) {
  const analyser = loadAnalyser()
  const follower = analyser.follow(paths)
  return (now = NOW) => JSON.parse(analyser.pollFollower(follower, now))
}

const requestsByPid = ({ threads }) => Object.fromEntries(threads.map(({ pid, figures }) => [pid, figures.requests / STALLED.requests]))

test('a hung process shows as hung, beside a worker that runs and a process that has ended', async (t) => {
  const record = `${tempDir()}/`
  const options = { record, recordIntervalMs: 100, hangAfterMs: 300 }
  const ended = launch(() => 1, { options })
  const hung = launch(async ({ sleep, startWorker }) => {
    startWorker(() => setInterval(require('loopscope').withRoute, 20, 'job tick', () => {}, require('loopscope').start({ recordIntervalMs: 100 })))
    await sleep(300)
    setImmediate(function spinForEver() { for (;;); })
  }, { options, env: { LOOPSCOPE_RECORD: record } })
  t.after(() => hung.child.kill('SIGKILL'))
  await ended.result()
  const poll = following(record)
  const isReady = ({ threads, figures }) => threads.some(({ block }) => block?.isHang) && figures?.routes?.length > 0
  while (!isReady(poll(Date.now())) && hung.code === undefined) await sleep(50)

  const { code, stdout } = await cli(['top', record])
  assert.equal(code, 0)
  assert.match(stdout, new RegExp(`req/s\\n *${hung.child.pid}  main +app.js +HUNG for at least .*\\n +in spinForEver \\(app.js:\\d+\\)\\n`))
  assert.match(stdout, new RegExp(`^ *${hung.child.pid}  1 .*s +[\\d.]+% `, 'm'))
  assert.match(stdout, new RegExp(`^ *${ended.child.pid}  main +app.js +ended `, 'm'))
  assert.match(stdout, /^Routes.*\n +job tick /m)
})

test('it follows half-written lines, rotation, truncation and new processes, and counts each line once', () => {
  const directory = tempDir()
  const file = path.join(directory, 'a.ndjson')
  const [first, second] = [line(1, 0, 3000), line(1, 1, 2000)]
  fs.writeFileSync(file, first + second.slice(0, 500))
  const [ofDirectory, ofFile] = [following(directory), following(file)]
  const expect = (counts) => assert.deepEqual([ofDirectory(), ofFile()].map(requestsByPid), [counts, counts])
  expect({ 1: 1 })
  fs.appendFileSync(file, second.slice(500))
  expect({ 1: 2 })
  fs.renameSync(file, `${file}.1`)
  expect({ 1: 2 })
  fs.writeFileSync(file, line(1, 2, 1000) + line(2, 0, 1000) + second)
  expect({ 1: 3, 2: 1 })
  fs.writeFileSync(file, line(1, 3, 0))
  expect({ 1: 4, 2: 1 })
  assert.equal(ofDirectory().stalls.length, 5)
})

test('figures are of the last 10 s, and a process that stops writing loses them, and in the end its row', () => {
  const file = path.join(tempDir(), 'shared.ndjson')
  const lines = Array.from({ length: 300 }, (_, seq) => line(1, seq, (299 - seq) * 1000))
  // Far from the end of the file.
  lines.splice(200, 0, line(2, 0, 100_000))
  fs.writeFileSync(file, lines.join(''))
  const poll = following(file)
  const states = (now) => poll(now).threads.map(({ state, figures }) => [state, figures && figures.requests / STALLED.requests])
  assert.deepEqual(states(NOW), [['running', 10], ['silent', null]])
  assert.deepEqual(states(NOW + 6000), [['silent', null], ['silent', null]])
  assert.equal(poll(NOW + 6000).figures, null)
  assert.deepEqual(states(NOW + 700_000), [])
})

test('any names and any number of processes fit the screen, with those in trouble first', () => {
  const name = `\u001b[2J\n${'long'.repeat(100)}`
  const [profiled] = recordsOf(PROFILED).filter(({ stalls }) => stalls.count > 0)
  const block = { startedAt: NOW - 9000, blockedMs: 9000, isHang: true, phase: 'poll', stack: [{ function: name, file: name, line: 1, column: 1 }] }
  const alerts = [{ name, metric: 'lag.p99Ms', limit: 100, value: 200, firedAt: NOW }]
  const lines = Array.from({ length: 50 }, (_, at) => {
    const origin = { ...profiled.origin, pid: 4_000_000 + at, script: name }
    return line(origin.pid, 0, 0, { origin, ...at === 40 && { block }, ...at === 30 && { alerts } }, profiled)
  })
  const file = path.join(tempDir(), 'shared.ndjson')
  fs.writeFileSync(file, lines.join(''))
  const view = following(file)()
  for (const size of [{ columns: 80, rows: 24 }, { columns: 30, rows: 5 }, { columns: 80, rows: Infinity }]) {
    const screen = topText(view, NOW, size)
    assert.ok(screen.length <= size.rows)
    for (const text of screen) assert.match(text, new RegExp(`^\\P{Cc}{0,${size.columns}}$`, 'u'))
  }
  assert.match(topText(view, NOW, { columns: 80, rows: 24 }).join('\n'), /req\/s\n4000040 .*HUNG.*\n.*\n4000030 .*\n +ALERT [^]* more threads\n[^]*Hotspots[^]*Stalls/)
})

test('a starved thread says so, and a route gives way to the line of code', () => {
  const file = path.join(tempDir(), 'app.ndjson')
  const stall = { ...STALLED.stalls.recent[0], startedAt: NOW, route: 'GET /customers/:id/invoices/:number' }
  fs.writeFileSync(file, line(1, 0, 0, {
    features: { ...STALLED.features, scheduling: true },
    starvedNs: Math.round(STALLED.series.busy.total / 2),
    stalls: { ...STALLED.stalls, recent: [stall] },
  }))
  const [narrow, wide] = [80, 120].map((columns) => topText(following(file)(), NOW, { columns, rows: 24 }).join('\n'))
  assert.match(narrow, /no CPU for 50.0% of busy time[^]*renderInvoice \(app.js:4\)$/)
  assert.match(wide, /renderInvoice \(app.js:4\) on GET \/customers/)
})

test('an old recording says so, and a mistake is named', async () => {
  const old = path.join(tempDir(), 'old.ndjson')
  fs.writeFileSync(old, line(1, 0, 86_400_000))
  const [shown, missing, none] = await Promise.all([cli(['top', '--once', old]), cli(['top', `${old}.absent`]), cli(['top'])])
  assert.match(shown.stdout, /UTC\nNothing has been recorded there lately/)
  refused(missing, /old.ndjson.absent: No such file/)
  refused(none, /top needs the path/)
})
