'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { gzipSync } = require('node:zlib')
const { readReport } = require('../../lib/cli/recordings')
const { SLOW, CALM, PROFILED, linesOf, recordsOf, saved, edited } = require('../fixtures/recording-v1')
const { tempDir } = require('../support/child')
const { addsUp } = require('../support/expect')

const TEXT = fs.readFileSync(SLOW, 'utf8')
const LINES = linesOf(SLOW)
const NOTHING_SKIPPED = {
  foreignLines: 0, damagedLines: 0, firstDamaged: null, duplicates: 0, otherFiles: 0,
  abandonedArchives: 0, unreadable: 0, firstUnreadable: null, unknownPhaseBlockers: 0, reformattedRecords: 0,
}
const LONGEST_LINE = 4 * 2 ** 20

const read = (...paths) => readReport(paths)
const refusal = (file, rest) => (error) => error.message.startsWith(file) && rest.test(error.message.slice(file.length))

test('format version 1 reads to the figures it always has', () => {
  const { figures, intervals, runs, labels, nodeVersions, stallsByCause, skipped, notes } = read(SLOW)
  const { lag, busy, phases, tasks, microtasks, nextTick, gc, stalls, blockers: [worst] } = figures
  assert.deepEqual([intervals, runs, nodeVersions, skipped, notes], [8, 1, ['20.20.2'], NOTHING_SKIPPED, []])
  assert.deepEqual(labels, { service: ['shop'], version: ['1.1.0'] })
  assert.deepEqual([figures.from, figures.to].map(Math.round), [1798230870701, 1798230874645])
  assert.deepEqual([figures.elapsedMs, figures.waitMs, figures.startupMs], [3943.484769, 2812.417276, 12.098706])
  assert.deepEqual([figures.iterations, figures.requests, figures.dropped], [113, 40, 0])
  assert.deepEqual(lag, {
    meanMs: 15.438858, p50Ms: 0, p90Ms: 73.717512, p99Ms: 118.081716, p999Ms: 124.381665, maxMs: 126.451104,
  })
  assert.deepEqual([busy.totalMs, busy.p50Ms, busy.p90Ms, busy.p99Ms], [1131.067493, 0.735232, 6.111232, 126.091264])
  assert.deepEqual(Object.entries(phases).map(([name, phase]) => [name, phase.totalMs, phase.tasks]), [
    ['timers', 42.79419, 45], ['pending', 0, 0], ['idlePrepare', 0.397373, 2],
    ['poll', 1085.726544, 88], ['check', 1.869467, 0], ['close', 0.279919, 4],
  ])
  assert.deepEqual([tasks, microtasks.drains, nextTick, gc.minor].map(({ count, totalMs }) => [count, totalMs]), [
    [139, 1112.403666], [8, 7.057476], [126, 40.157546], [128, 78.827569],
  ])
  assert.deepEqual([microtasks.executed, microtasks.largeDrains, microtasks.perDrain.p50], [16_000, 8, 2000])
  assert.deepEqual([stalls.count, stalls.totalMs, stalls.recent.length, stallsByCause.callback], [8, 984.880533, 8, 8])
  assert.deepEqual(
    [worst.function, worst.file, worst.line, worst.phase, worst.count, worst.totalMs, worst.maxMs],
    ['renderInvoice', '/srv/shop/app.js', 4, 'poll', 10, 910.94186, 120.134866],
  )
  addsUp(figures)
})

test('a profile reads to the hotspots and whole stacks that it always has', () => {
  const { hotspots, blockers, stalls } = read(PROFILED).figures
  const brief = (entry) => [entry.function, entry.line, entry.column, entry.totalMs, entry.stack.length]
  assert.deepEqual(hotspots.map(brief), [
    ['descend', 4, 67, 311.373641, 106], ['e', 3, 92, 130.695665, 5], ['e', 3, 34, 42.208816, 5],
  ])
  assert.deepEqual(blockers.map(brief), [
    ['descend', 4, 67, 311.373677, 106], ['e', 3, 92, 130.6957, 5], ['e', 3, 34, 42.20882, 6],
  ])
  assert.deepEqual(stalls.longest.map(({ stack }) => stack.length), [106, 5, 5, 5])
})

test('lines without a profile give no hotspots, and are not taken for another `detail`', () => {
  const { figures, notes } = read(SLOW, PROFILED)
  assert.deepEqual([read(SLOW).figures.hotspots, figures.hotspots], [null, null])
  assert.deepEqual(notes, ['Some intervals were recorded without a profile, so there are no hotspots.'])
})

const gzippedHalves = [LINES.slice(0, 4), LINES.slice(4)].map((lines) => gzipSync(`${lines.join('\n')}\n`))
const RESAVED = {
  'gzipped': [gzipSync(TEXT)],
  'as two gzip archives in one file': [Buffer.concat(gzippedHalves)],
  'with CRLF': [TEXT.replaceAll('\n', '\r\n')],
  'with a byte-order mark': [`\ufeff${TEXT}`],
  'joined from files that each have a byte-order mark': [LINES.map((line) => `\ufeff${line}\n`).join('')],
  'as UTF-16': [Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  'with blank lines': [`\n${LINES.join('\n\n \t\n')}\n\n`],
  'without its last newline': [TEXT.trimEnd()],
  'without any newline': [LINES.join('')],
  'in reverse order': [[...LINES].reverse().join('\n')],
  'behind a log prefix': [LINES.map((line) => `Dec 25 20:34:30 shop[7]: ${line}\n`).join('')],
  'with a field from a later release': [TEXT.replaceAll('"seq":', '"later":{"a":[1]},"seq":')],
  'among foreign lines': [
    Buffer.concat([Buffer.from(`listening\n{"level":30}\n${TEXT}[1]\n`), Buffer.from([0xff, 0, 0x80])]),
    { foreignLines: 4 },
    'Skipped 4 foreign lines.',
  ],
  'given twice': [TEXT + TEXT, { duplicates: 8 }, 'Skipped 8 repeated intervals.'],
}
for (const [how, [content, skipped, note]] of Object.entries(RESAVED)) {
  test(`a recording reads the same ${how}`, () => {
    const report = read(saved(content))
    assert.deepEqual(report.figures, read(SLOW).figures)
    assert.deepEqual(report.skipped, { ...NOTHING_SKIPPED, ...skipped })
    assert.deepEqual(report.notes, note ? [note] : [])
  })
}

test('recordings merge exactly, as files, concatenated or in a directory tree', () => {
  const { figures, runs } = read(SLOW, CALM)
  const records = [SLOW, CALM].flatMap(recordsOf)
  const sum = (field) => records.reduce((total, record) => total + field(record), 0)
  assert.equal(runs, 2)
  assert.equal(figures.iterations, sum(({ series }) => series.busy.count))
  assert.equal(Math.round(figures.busy.totalMs * 1e6), sum(({ series }) => series.busy.total))
  assert.equal(figures.requests, 80)
  assert.deepEqual(read(saved(fs.readFileSync(CALM, 'utf8') + TEXT)).figures, figures)

  const directory = path.dirname(saved(gzipSync(TEXT), 'slow.gz'))
  fs.cpSync(CALM, path.join(directory, 'older', 'calm'))
  fs.writeFileSync(path.join(directory, 'notes.txt'), 'one\ntwo\n')
  const tree = read(directory)
  assert.deepEqual(tree.figures, figures)
  assert.deepEqual(tree.notes, ['Skipped 1 file with no records.'])
})

test('a cut last line is skipped and named, wherever the cut is', () => {
  const whole = `${LINES.slice(0, -1).join('\n')}\n`
  const { figures } = read(saved(whole))
  for (const length of [2, 20, 33, 500, LINES[7].length - 1]) {
    const file = saved(whole + LINES[7].slice(0, length))
    const report = read(file)
    assert.deepEqual(report.figures, figures)
    assert.deepEqual(report.notes, [`Skipped 1 damaged or cut line (first at ${file}:8).`])
  }
})

test('a cut line does not take the next recording with it', () => {
  const { intervals, skipped } = read(saved(TEXT.slice(0, -200) + fs.readFileSync(CALM, 'utf8')))
  assert.deepEqual([intervals, skipped.damagedLines], [15, 1])
})

test('a cut archive gives the lines before the cut', () => {
  const { intervals, skipped } = read(saved(Buffer.concat([gzippedHalves[0], gzippedHalves[1].subarray(0, 40)])))
  assert.deepEqual([intervals, skipped.damagedLines], [4, 1])
})

test('no part of a line with a corrupt histogram is counted', () => {
  const file = edited(SLOW, ({ seq, series }) => {
    if (seq === 2) series.busy.hdr = series.busy.hdr.slice(0, -12)
  })
  const report = read(file)
  assert.deepEqual(report.figures, read(saved(LINES.filter((_, seq) => seq !== 2).join('\n'))).figures)
  assert.equal(report.skipped.firstDamaged, `${file}:3`)
})

test('what only some intervals measured is null, and that is said', () => {
  const phasesOnly = edited(CALM, ({ features }) => {
    Object.assign(features, { tasks: false, microtaskCount: false, gc: false, stacks: false })
  })
  const { figures, notes } = read(SLOW, phasesOnly)
  assert.deepEqual([figures.tasks, figures.microtasks, figures.gc, figures.blockers], [null, null, null, []])
  assert.match(notes.join(), /different `detail`/)
})

test('a newer format version is refused with its file and line', () => {
  const file = saved(`${TEXT}{"format":"loopscope","version":3,"anything":true}\n`)
  assert.throws(() => read(file), refusal(file, /^:9: format version 3 is newer .* upgrade loopscope$/))
})

test('a path with no records is refused by name, even beside a good one', () => {
  for (const file of [saved(''), saved('just a log\n'), saved(gzipSync('')), tempDir()]) {
    assert.throws(() => read(SLOW, file), refusal(file, /^: no loopscope records were found$/))
  }
  const [cut, absent] = [saved(LINES[0].slice(0, 300)), path.join(tempDir(), 'absent')]
  assert.throws(() => read(cut), refusal(cut, /^: no loopscope records .*:1 is damaged or cut$/))
  assert.throws(() => read(absent), refusal(absent, /^: No such file/))
})

test('a line past the limit is refused with its file and line, also inside an archive', () => {
  assert.equal(read(saved(`${TEXT}${'x'.repeat(LONGEST_LINE - 1)}\n`)).skipped.foreignLines, 1)
  const text = `${TEXT}${'x'.repeat(LONGEST_LINE + 1)}\n`
  for (const file of [saved(text), saved(gzipSync(text))]) {
    assert.throws(() => read(file), refusal(file, /^:9: the line is longer than the limit of 4 MiB$/))
  }
})

test('names from a later release are ignored, and a missing feature is off', () => {
  const { figures, intervals } = read(edited(SLOW, ({ series, stalls, tasksByPhase, features }) => {
    series.dns = 'another shape'
    stalls.byCause.lock = tasksByPhase.uring = 1
    for (const stall of stalls.recent) Object.assign(stall, { cause: 'lock', phase: 'uring' })
    delete features.gc
  }))
  assert.deepEqual([intervals, figures.lag, figures.gc], [8, read(SLOW).figures.lag, null])
  assert.deepEqual([figures.stalls.recent[0].cause, figures.stalls.recent[0].phase], [null, null])
})

test('a stray file with an overlong line is skipped and named', () => {
  const directory = path.dirname(saved(TEXT))
  require('node:fs').writeFileSync(path.join(directory, 'stray'), 'x'.repeat(LONGEST_LINE + 2))
  assert.match(read(directory).notes.join(), /1 unreadable path .*stray:1/)
})

test('a reformatted recording is refused with that cause', () => {
  const records = TEXT.trim().split('\n').map((line) => JSON.parse(line))
  for (const value of [records[0], records]) {
    assert.throws(() => read(saved(JSON.stringify(value, null, 2))), /were reformatted/)
  }
})
