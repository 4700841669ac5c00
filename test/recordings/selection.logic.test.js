'use strict'

// What the page works out for a range and a process, against the report of just those lines.

const assert = require('node:assert/strict')
const { before, describe, test } = require('node:test')
const { gunzipSync } = require('node:zlib')
const { readReport } = require('../../lib/cli/recordings')
const { reportContent } = require('../../lib/report/page/content')
const { html } = require('../../lib/report/page/html')
const { Selector } = require('../../lib/report/page/selection')
const { SLOW, recordsOf, saved } = require('../fixtures/recording-v1')
const { delay, recordJobs } = require('../support/incident')

const EMPTY_HDR = 'HISTFAAAACB4nJNpmSzMwMDAyAABTFCakYGh/j8I2H+AigAAf9AH9A=='
const fileOf = (records) => saved(records.map((record) => `${JSON.stringify(record)}\n`).join(''))
const middleOf = ({ from, to }) => (from + to) / 2
const wordsOf = (view) => html`${reportContent(view)}`.source.replace(/<[^>]*>/g, '').replace(/\s+/g, ' ')

function selectorOf(records) {
  const report = readReport([fileOf(records)], {}, { withDetail: true })
  return Selector.open(report, report.detail, async (packed) => JSON.parse(gunzipSync(Buffer.from(packed, 'base64'))))
}

/** A line belongs to the step that holds its middle, wherever it ends. */
function isInStepsOf({ timeline }, selector) {
  const reach = selector.layers.loop.all.stepMs / 2
  return (record) => middleOf(record) >= timeline[0].at - reach && middleOf(record) < timeline.at(-1).at + reach
}

/** Percentiles and mean lag come from coarser histograms, and each interval's times are rounded to a microsecond. */
function assertAgrees(actual, expected, path, longestMs) {
  if (typeof expected === 'number' && typeof actual === 'number') {
    // Lag is what is left of a block, so its error is a share of the block.
    const scale = /lag\.p/.test(path) ? longestMs : expected
    const margins = [[/lag\.meanMs$/, scale * 0.08], [/\.p\d+Ms$/, scale * 0.04 + 0.001], [/\.(from|to)$/, 1], [/Ms$/, 0.05], [/(utilization|Pressure)$/, 1e-4], [/Bytes$/, 1024]]
    const [, margin] = margins.find(([pattern]) => pattern.test(path)) ?? [null, 0]
    const isLeftOut = Number.isNaN(actual) && /(phases|tasks|nextTick|gc)\..*p\d+(Ms)?$|[wW]ait\.meanMs$/.test(path)
    assert.ok(isLeftOut || Math.abs(actual - expected) <= margin, `${path}: ${actual}, not ${expected}`)
  } else if (expected && actual && typeof expected === 'object') {
    for (const key of Object.keys(expected)) assertAgrees(actual[key], expected[key], `${path}.${key}`, longestMs)
  } else {
    assert.equal(actual, expected, path)
  }
}

function assertSameFigures(view, records) {
  const comparable = ({ figures: { blockers, hotspots, routes, stalls, ...figures }, stallsByCause }) => ({
    ...figures,
    startupMs: 0,
    stallsByCause,
    stalls: { ...stalls, recent: null, longest: stalls.longest.map(({ durationMs, route, stack }) => ({ durationMs, route, stack })) },
    routes: routes && Object.fromEntries(routes.map((route) => [route.route, route])),
    blockedMs: blockers.reduce((sum, { totalMs }) => sum + totalMs, 0),
    hotspot: hotspots && { name: hotspots[0].function, totalMs: hotspots[0].totalMs, route: hotspots[0].route },
  })
  const expected = comparable(readReport([fileOf(records)]))
  assertAgrees(comparable(view), expected, 'figures', expected.lag.maxMs)
  assert.doesNotMatch(wordsOf(view), /NaN|undefined|Infinity|null|false/)
}

describe('a selection', () => {
  let calm, troubled, both

  before(async () => {
    const files = await Promise.all([recordJobs({ name: 'steady', restJobs: 60 }), recordJobs({ blocksMs: [80, 400] })])
    ;[calm, troubled] = files.map(recordsOf)
    // The page keeps whole KiB, too coarse to say which of two like heaps is nearer its limit.
    for (const { memory } of calm) memory.bytes.heapLiveLimit *= 2
    both = await selectorOf([...calm, ...troubled])
  })

  test('of a process has the figures of its recording', () => {
    assertSameFigures(both.select({ range: null, thread: 0 }), calm)
    assertSameFigures(both.select({ range: null, thread: 1 }), troubled)
    const rows = both.select({ range: null, thread: null }).selected.threads
    assert.deepEqual(rows.map(({ name }) => name), [calm, troubled].map(([{ origin }]) => `${origin.host} pid ${origin.pid}`))
  })

  test('of a range has the figures of the intervals in its steps', () => {
    const range = { from: middleOf(troubled[1]), to: middleOf(troubled.at(-3)) }
    assertSameFigures(both.select({ range, thread: 1 }), troubled.slice(1, -2))

    const view = both.select({ range, thread: null })
    assertSameFigures(view, [...calm, ...troubled].filter(isInStepsOf(view, both)))
  })

  test("has what was open at each thread's last line in it", async () => {
    const opening = (records, name) => records.map((record, at) => {
      const oldestUnanswered = { durationNs: (at + name.length) * 1e8, requestId: `${name} ${at}`, traceId: null }
      const open = { count: at + 1, oldestNs: 9e9 + at * 1e6, unanswered: at, ...at > 0 && { oldestUnanswered } }
      const lost = { route: 'GET /lost', errors: 0, loopNs: 0, duration: { count: 0, total: 0, max: 0, hdr: EMPTY_HDR }, open }
      return { ...record, routes: [...record.routes ?? [], ...at < records.length - 1 ? [lost] : []] }
    })
    const lines = [opening(calm, 'calm'), opening(troubled, 'troubled')]
    const selector = await selectorOf(lines.flat().reverse())
    const thread = selector.detail.threads.findIndex(({ run }) => run === troubled[0].run)
    const view = selector.select({ range: { from: middleOf(troubled[1]), to: middleOf(troubled.at(-3)) }, thread })
    assertSameFigures(view, lines[1].slice(1, -2))
    assert.match(wordsOf(view), new RegExp(`${troubled.length - 3} requests had no answer by .*request troubled ${troubled.length - 3}`))
    assert.equal(selector.select({ range: null, thread }).figures.unanswered, 0)

    const together = selector.select({ range: { from: troubled[0].from, to: middleOf(troubled[3]) }, thread: null })
    const last = lines.flatMap((records) => records.findLast(isInStepsOf(together, selector)) ?? [])
    assert.equal(together.figures.unanswered, last.reduce((sum, { routes }) => sum + (routes.at(-1)?.open?.unanswered ?? 0), 0))
    assert.equal(together.selected.endsAt, Math.round(Math.max(...last.map(({ to }) => to))))
  })

  test('of a process says that its heap is nearly full, but only once it is', async () => {
    const leaking = structuredClone(troubled)
    leaking.forEach(({ memory: { bytes } }, at) => { bytes.heapLive = Math.round(bytes.heapLiveLimit * (at < leaking.length / 2 ? 0.5 : 0.9)) })
    const selector = await selectorOf([...calm, ...leaking])
    const view = selector.select({ range: null, thread: 1 })
    assertSameFigures(view, leaking)
    assert.match(wordsOf(view), /heap is nearly full: .*\(90\.0%\)/)
    assert.match(wordsOf(selector.select({ range: { from: leaking[0].from, to: leaking.at(-2).to }, thread: null })), /heap is nearly full/)
    for (const selection of [{ range: null, thread: 0 }, { range: { from: leaking[0].from, to: leaking[2].to }, thread: 1 }]) {
      assert.doesNotMatch(wordsOf(selector.select(selection)), /heap is nearly full/)
    }
  })

  test('of any instant of a block has that block', () => {
    const [{ startedAt, durationMs }] = both.report.figures.stalls.longest
    for (const from of [startedAt + 1, startedAt + durationMs - 2]) {
      assert.equal(both.select({ range: { from, to: from + 1 }, thread: null }).figures.stalls.longest[0].durationMs, durationMs)
    }
  })

  test('of a time when nothing ran says so, and shows no zeros', () => {
    assert.equal(wordsOf(both.select({ range: { from: 0, to: 1000 }, thread: null })).trim(), 'No turn of the loop was recorded in this selection.')
  })

  test('leaves unmeasured what an old recording lacks, and tells processes of one pid apart', async () => {
    const old = recordsOf(SLOW)
    const selector = await selectorOf([...old, ...old.map((record) => ({ ...record, run: 'another' }))])
    const view = selector.select({ range: null, thread: 0 })
    assertSameFigures(view, old)
    assert.match(wordsOf(view), /threshold \(not in this recording/)
    assert.match(selector.names[1], /^pid \d+, run another$/)
  })

  test('of a long recording keeps the maxima, and lists only stalls that are surely the longest', async () => {
    const model = recordsOf(SLOW).find(({ stalls }) => stalls.count > 0)
    const long = Array.from({ length: 3200 }, (_, seq) => {
      const record = structuredClone({ ...model, seq, blockers: [], series: { busy: model.series.busy } })
      const recent = Array.from({ length: 4 }, (_, at) => ({ ...record.stalls.recent[0], stack: null, durationMs: 50 + seq / 100 + at / 1000 }))
      Object.assign(record.stalls, { count: 4, recent })
      if (seq === 1234) record.series.busy.max = 9e9
      delay(record, seq * (model.to - model.from))
      return record
    })
    const selector = await selectorOf(long)
    const { timeline } = selector.select({ range: null, thread: null })
    assert.ok(timeline.length < long.length / 2)
    assert.equal(timeline.filter(({ lagMaxMs }) => lagMaxMs === 9000).length, 1)

    assert.ok(selector.detail.stallsPerStep < 10)
    const { figures } = selector.select({ range: { from: long[100].from, to: long[200].to }, thread: null })
    const inside = long.filter((record) => middleOf(record) > figures.from && middleOf(record) < figures.to)
    const longestFirst = inside.flatMap(({ stalls }) => stalls.recent.map(({ durationMs }) => durationMs)).reverse()
    const listed = figures.stalls.longest.map(({ durationMs }) => durationMs)
    assert.deepEqual(listed, longestFirst.slice(0, Math.max(1, listed.length)))
  })

  test('marks the stalls of the first seconds, and names the worst one after them', async () => {
    const [first, ...rest] = recordsOf(SLOW).map((record) => structuredClone(record))
    first.stalls = { count: 1, totalNs: 7e8, byCause: {}, recent: [{ ...rest.flatMap(({ stalls }) => stalls.recent)[0], startedAt: first.from, durationMs: 700 }] }
    rest.forEach((record) => delay(record, 5000))
    const view = (await selectorOf([first, ...rest])).select({ range: null, thread: null })
    assert.match(wordsOf(view), /The worst was in the first 2 s of its recording, and lasted 700 ms .* The worst after that lasted 126 ms/)
    assert.deepEqual(view.figures.stalls.longest.filter(({ isEarly }) => isEarly).map(({ durationMs }) => durationMs), [700])
  })
})
