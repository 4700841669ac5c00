'use strict'

// What the terminal, the page and the log put first.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { gunzipSync } = require('node:zlib')
const { readReport } = require('../../lib/cli/recordings')
const { createLog } = require('../../lib/logging/log')
const { stallMessage } = require('../../lib/logging/messages')
const { reportContent } = require('../../lib/report/page/content')
const { html } = require('../../lib/report/page/html')
const { Selector } = require('../../lib/report/page/selection')
const { wrapped } = require('../../lib/report/text/layout')
const { reportText } = require('../../lib/report/text/report')
const { CALM, SLOW, edited } = require('../fixtures/recording-v1')

const frame = (name, file = '/srv/app.js') => ({ function: name, file, line: 1, column: 1 })
const textOf = (report) => reportText(report).join('\n').replace(/\s+/g, ' ')
const pageOf = (view) => html`${reportContent(view)}`.source.replace(/<[^>]*>/g, '').replace(/\s+/g, ' ')

function summaryOf(figures) {
  let record
  const logger = { info: (...parts) => { record = parts.find((part) => typeof part === 'object') }, warn() {} }
  createLog(() => ({ logger, labels: {} })).interval(figures)
  return record
}

/** The fixture's report with these blockers, the heaviest first. */
function reportWith(list) {
  const report = readReport([SLOW])
  const [model] = report.figures.blockers
  report.figures.blockers = list.map(([stack, recurring], rank) => ({ ...model, ...stack.at(-1), stack, recurring, totalMs: 10_000 / (rank + 1) ** 2 }))
  return report
}

test('a recording of version 1 says what recurs', () => {
  assert.equal(readReport([SLOW]).figures.blockers.find((blocker) => blocker.function === 'renderInvoice').recurring, true)
})

test('a recurring blocker comes before heavier one-offs', () => {
  const report = reportWith([...[...'abcdefg'].map((name) => [[frame(`load_${name}`)], false]), [[frame('steady')], true]])
  assert.match(textOf(report), /Blockers: steady \S+ recurring: .* load_a \S+ not recurring: /)
  assert.match(pageOf(report), /What keeps blocking most is steady.*Blockers.*steady.*Recurring yes.*load_a.*Recurring no/)
  const { topBlocker } = summaryOf(report.figures)
  assert.deepEqual([topBlocker.function, topBlocker.recurring], ['steady', true])
})

test('the heaviest one-off is shown however many recur', () => {
  const report = reportWith([[[frame('once')], false], ...[...'abcdefg'].map((name) => [[frame(`steady_${name}`)], true])])
  assert.match(textOf(report), /steady_d .* once .*and 3 more/)
  assert.match(pageOf(report), /steady_d .* once .*3 more blockers/)
})

test('a call into Node says what it was busy in', () => {
  const ofNode = ['<anonymous>', 'addCACerts', 'createSecureContext', 'connect', 'get'].map((name) => frame(name, 'node:tls'))
  const stack = [...ofNode, frame('callBilling')]
  const report = reportWith([[stack, true]])
  assert.match(textOf(report), /callBilling \S+ calling get \S+ busy in addCACerts/)
  assert.match(pageOf(report), /callBilling \S+ calling get busy in addCACerts/)
  assert.match(stallMessage({ ...report.figures.stalls.longest[0], stack }), /calling get \(Node\), busy in addCACerts \(Node\)/)
  assert.equal(summaryOf(report.figures).topBlocker.busyIn.function, 'addCACerts')
  assert.doesNotMatch(textOf(reportWith([[stack.slice(-2), true]])), /busy in/)
})

test('a thread with no requests does not water down those that serve', async () => {
  const { from } = readReport([SLOW]).figures
  const shift = from - readReport([CALM]).figures.from
  const idle = edited(CALM, (record) => Object.assign(record, { requests: 0, from: record.from + shift, to: record.to + shift }))
  const report = readReport([idle, SLOW], {}, { withDetail: true })
  const loadAndLag = (text) => [/Load .*? requests/, /max Lag .*? Phases/].map((pattern) => pattern.exec(text)[0])
  assert.deepEqual(loadAndLag(textOf(report)), loadAndLag(textOf(readReport([SLOW]))))
  assert.match(textOf(report), /Others 1 thread with no requests/)

  const selector = await Selector.open(report, report.detail, async (packed) => JSON.parse(gunzipSync(Buffer.from(packed, 'base64'))))
  for (const range of [null, { from: 0, to: from + 60_000 }]) {
    assert.match(pageOf(selector.select({ range, thread: null })), /in the thread that served requests, with the loop busy 28\.7%.*Utilization ?28\.7%/)
  }
  assert.equal(selector.select({ range: null, thread: 1 }).roles, null)
})

test('a line of any length is wrapped', () => {
  assert.equal(wrapped('word '.repeat(500_000).trim()).join(' ').split(/ +/).length, 500_000)
})
