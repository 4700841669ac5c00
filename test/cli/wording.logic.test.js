'use strict'

// What the terminal and the page say of unusual recordings.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { CAUSES } = require('../../lib/wording/causes')
const { findingText } = require('../../lib/wording/findings')
const { number } = require('../../lib/wording/format')
const { SLOW, edited } = require('../fixtures/recording-v1')
const { tempDir } = require('../support/child')
const { cli } = require('../support/cli')

const wordsOf = (page) => page.replace(/<(script|style)\b.*?<\/\1>|<!--.*?-->|<[^>]*>/gs, '')

/** The report as text, and the words of its page. */
async function shown(recording) {
  const file = path.join(tempDir(), 'page.html')
  const { code, stdout, stderr } = await cli(['report', recording, '--html', file])
  assert.equal(code, 0, stderr)
  return [stdout, wordsOf(fs.readFileSync(file, 'utf8'))]
}

test('a number has three significant digits, or all before the point', () => {
  for (const [value, text] of [
    [0, '0'], [-1e-9, '0'], [1e-6, '0.000001'], [0.0000123456, '0.0000123'], [0.03125, '0.0313'], [0.5, '0.5'],
    [1.005, '1'], [1.125, '1.13'], [-1.125, '-1.13'], [2, '2'], [12.25, '12.3'], [61.23, '61.2'], [99.96, '100'],
    [100.5, '101'], [-100.5, '-101'], [999.5, '1,000'], [-1234.4, '-1,234'], [-123456, '-123,456'], [1234567, '1,234,567'],
  ]) assert.equal(number(value), text)
})

// The analyser's tests hold its findings to the fields of these examples.
test('each finding of a comparison has its sentence', () => {
  for (const [finding, sentence] of require('../fixtures/findings.json')) assert.equal(findingText(finding), sentence)
})

test('the text and the page explain each cause in the same words', async () => {
  const causes = Object.keys(CAUSES)
  const recording = edited(SLOW, ({ stalls }, index) => (stalls.byCause = { [causes[index % causes.length]]: 1 }))
  for (const output of await shown(recording)) {
    for (const words of Object.values(CAUSES).flatMap(Object.values)) assert.ok(output.includes(words), words)
  }
})

test('an impossible instant or a negative duration is never shown as a figure', async () => {
  for (const [damage, expected] of [
    [({ stalls }) => (stalls.recent[0].startedAt = 1e18), /unknown|1 damaged/],
    [(record) => (record.to = 1e18), /unknown|1 damaged/],
    [({ stalls }) => (stalls.recent[0].durationMs = -5000), /renderInvoice/],
    [({ stalls }) => (stalls.recent[0].cpuMs = -5000), /renderInvoice/],
    [(record) => (record.to = record.from - 5000), /renderInvoice/],
  ]) {
    for (const output of await shown(edited(SLOW, (record) => record.seq === 0 && damage(record)))) {
      assert.match(output, expected, String(damage))
      assert.equal(output.match(/.{0,40}(NaN|Infinity|Invalid Date|undefined|-[\d,.]+ (µs|ms|s)\b)/)?.[0], undefined, String(damage))
    }
  }
})

test('the longest stall is listed though it is not among the last 32', async () => {
  const recording = edited(SLOW, ({ seq, stalls }) => {
    const [stall] = stalls.recent
    stalls.recent = Array.from({ length: 6 }, (_, at) => {
      return { ...stall, startedAt: stall.startedAt + at, durationMs: seq + at === 0 ? 432 : 60 }
    })
    Object.assign(stalls, { count: 6, byCause: { callback: 6 } })
  })
  const { recent, longest } = JSON.parse((await cli(['report', recording, '--json'])).stdout).stalls
  assert.deepEqual(recent.map((stall) => stall.durationMs), Array(32).fill(60))
  assert.equal(longest[0].durationMs, 432)
  for (const output of await shown(recording)) assert.match(output, /432 ms/)
})

test('an unreadable folder among recordings is skipped and named', (t) => {
  const home = tempDir()
  const locked = path.join(home, 'recordings', 'locked')
  fs.chmodSync(home, 0o755)
  fs.cpSync(SLOW, path.join(home, 'recordings', 'slow.ndjson'))
  fs.mkdirSync(locked, { mode: 0 })
  t.after(() => fs.rmdirSync(locked))
  // Root may read anything, so its child gives that up once the code and the binary are loaded.
  const script = `const native = require(${JSON.stringify(require.resolve('../../lib/native/binding'))}).loadAnalyser()
    const { reportText } = require(${JSON.stringify(require.resolve('../../lib/report/text/report'))})
    const { wordedReport } = require(${JSON.stringify(require.resolve('../../lib/wording/notes'))})
    if (process.getuid() === 0) process.setuid(65534)
    console.log(reportText(wordedReport(JSON.parse(native.report({ sources: ['recordings'], selection: '{}' }, () => {}, false)))).join(' '))`
  const { status, stdout, stderr } = spawnSync(process.execPath, ['-e', script], { cwd: home, encoding: 'utf8' })
  assert.equal(status, 0, stderr)
  assert.match(stdout, /in 8 intervals.*1 unreadable path .*locked: Permission denied/s)
})

test("the text and the page name the application's caller, hotspots with their share, CPU time and storms", () => {
  const report = require('../../lib/cli/recordings').readReport([SLOW])
  const frame = (name, file, line, column) => ({ function: name, file, line, column })
  const [lodash, own] = ['/srv/node_modules/lodash/lodash.js', frame('copyGraph', '/srv/graph.js', 9, 0)]
  const stack = [...Array(300).fill(frame('baseClone', lodash, 20, 3)), frame('cloneDeep', lodash, 90, 3), own]
  const decoding = frame('node::Deserialize', 'node:native', 0, 0)
  const { figures } = report
  const [[blocker], [stall]] = [figures.blockers, figures.stalls.longest]
  const busyMs = figures.elapsedMs - figures.waitMs
  Object.assign(figures, {
    cpuMs: 777,
    starvedMs: 111,
    blockers: [{ ...blocker, ...stack[0], caller: own, stack }, { ...blocker, ...decoding, caller: null, stack: [decoding] }],
    hotspots: [{ ...own, totalMs: busyMs * 0.625, stack: stack.slice(-2) }],
  })
  figures.microtasks.storms = 3
  figures.stalls.longest = [{ ...stall, cpuMs: 1, starvedMs: 0, stack: [decoding] }]
  const text = require('../../lib/report/text/report').reportText(report).join('\n')
  for (const output of [text, wordsOf(require('../../lib/report/page').reportPage(report))]) {
    for (const words of [/copyGraph .*graph\.js:9\)?\s+calling cloneDeep/, /62\.5%/, /777 ms/, /111 ms starved/, /3 storms/, /waited/]) {
      assert.match(output, words)
    }
    assert.equal(output.match(/node::Deserialize \(?node:native(?!:)/g).length >= 2, true)
    assert.doesNotMatch(output, /:0\b(?!\d)|undefined|limit the input/)
  }
  assert.match(text, /busy in baseClone/)
})
