'use strict'

// `npm start`: records the service before and after its port to async/await, and judges the port.

const fs = require('node:fs')
const path = require('node:path')
const { writePage } = require('../../lib/cli/html')
const { print, say } = require('../../lib/cli/output')
const { startProgress } = require('../../lib/cli/progress')
const { readComparison, readReport } = require('../../lib/cli/recordings')
const { blockersText } = require('../../lib/report/text/blockers')
const { verdictText } = require('../../lib/report/text/comparison')
const { duration, number, percent } = require('../../lib/wording/format')
const { sections, table } = require('../../lib/report/text/layout')
const { lagText, microtasksText, timeText } = require('../../lib/report/text/report')
const { routesText } = require('../../lib/report/text/requests')
const { runLoad, startService } = require('./harness')

/** @typedef {import('./load').LoadResult} LoadResult */
/** @typedef {{ loads: LoadResult[], figures: import('../../lib/native').Figures }} Side */

const RUNS = 5
const SECONDS_PER_RUN = 4
const OUTPUT = path.join(__dirname, '..', '..', 'dist', 'demo')

/**
 * @param {import('./styles').Style} style
 * @param {string} record
 * @param {(share: number) => void} onProgress
 */
async function recordRun(style, record, onProgress) {
  const service = await startService({ style, loopscope: { record, recordIntervalMs: 1000 } })
  try {
    const { status, reason } = await service.metrics()
    if (status === 'unsupported' || status === 'stopped') throw new Error(reason ?? 'LOOPSCOPE=off is set')
    return await runLoad({
      port: service.port,
      seconds: SECONDS_PER_RUN,
      onProgress: ({ elapsedMs }) => onProgress(Math.min(elapsedMs / 1000 / SECONDS_PER_RUN, 1)),
    })
  } finally {
    await service.stop()
  }
}

/**
 * The styles take turns, so that whatever else the machine does weighs on both alike.
 * @param {import('./styles').Style[]} styles
 */
async function recordStyles(styles) {
  const sides = styles.map((style) => {
    return { style, directory: path.join(OUTPUT, style), loads: /** @type {LoadResult[]} */ ([]) }
  })
  const turns = Array.from({ length: RUNS }, () => sides).flat()
  const progress = startProgress(`Recording each style for ${RUNS} runs of ${SECONDS_PER_RUN} s under load`)
  try {
    for (const [turn, { style, directory, loads }] of turns.entries()) {
      loads.push(await recordRun(style, `${directory}/`, (share) => progress.update((turn + share) / turns.length)))
    }
  } finally {
    progress.end()
  }
  return sides.map((side) => ({ ...side, report: readReport([side.directory]) }))
}

/** @param {import('../../lib/native/analysis').Report} report */
function sideText(report) {
  const worst = blockersText('Worst blockers', report.figures.blockers.slice(0, 2))
  return sections(lagText(report), timeText(report), microtasksText(report), routesText(report), worst)
}

/** @param {Awaited<ReturnType<typeof recordStyles>>} sides */
function sideBySide(sides) {
  /** @type {(label: string, cell: (side: Side) => string) => string[]} */
  const row = (label, cell) => [label, ...sides.map(({ loads, report }) => cell({ loads, figures: report.figures }))]
  /** @param {LoadResult[]} loads */
  const medianP99 = (loads) => loads.map((load) => load.checkLatency.p99Ms).sort((a, b) => a - b)[(RUNS - 1) / 2]
  return table([
    ['', ...sides.map(({ style }) => style)],
    row("Clients' p99 for a token check", ({ loads }) => duration(medianP99(loads))),
    row('Failed requests', ({ loads }) => number(loads.reduce((sum, load) => sum + load.failures, 0))),
    row('Utilization', ({ figures }) => percent(figures.utilization)),
    row('Lag p99', ({ figures }) => duration(figures.lag.p99Ms)),
    row('Microtask storms', ({ figures: { microtasks } }) => (typeof microtasks?.storms === 'number' ? number(microtasks.storms) : '-')),
  ])
}

/** @param {string} title */
const heading = (title) => print(['', title, '='.repeat(title.length)])

async function main() {
  fs.rmSync(OUTPUT, { recursive: true, force: true })
  await print(['A sign-on service is ported from callbacks to async/await. Did that hurt its event loop?'])
  const [before, after] = await recordStyles(['callbacks', 'await'])

  await heading('1. The baseline: callbacks')
  await print(sideText(before.report))
  await heading('2. The refactor: async/await')
  await print(sideText(after.report))

  await heading('3. What changed')
  const compared = readComparison([before.directory], [after.directory])
  const [beforePath, afterPath] = [before, after].map(({ directory }) => path.relative('.', directory))
  await print([...sideBySide([before, after]), '', ...verdictText(compared.comparison), ''])
  await print([`Every figure: node ${path.relative('.', require.resolve('../../bin/loopscope'))} compare ` +
    `--before ${beforePath} --after ${afterPath}`])
  await print(writePage(path.join(OUTPUT, 'report.html'), (pages) => pages.comparisonPage(compared)))
}

main().catch((error) => {
  process.exitCode = 1
  return say(`The demo failed: ${error.message}`.split('\n'))
})
