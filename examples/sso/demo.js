'use strict'

// `npm start`: records the service before and after its port to async/await, and judges the port.

const fs = require('node:fs')
const path = require('node:path')
const { writePage } = require('../../lib/cli/html')
const { print, say } = require('../../lib/cli/output')
const { startProgress } = require('../../lib/cli/progress')
const { readComparison, readReport } = require('../../lib/cli/recordings')
const { blockersText } = require('../../lib/cli/text/blockers')
const { verdictText } = require('../../lib/cli/text/comparison')
const { duration, number, percent, sections, table } = require('../../lib/cli/text/format')
const { lagText, microtasksText, timeText } = require('../../lib/cli/text/report')
const { runLoad, startService } = require('./harness')

/** @typedef {import('./load').LoadResult} LoadResult */

const RUNS = 3
const SECONDS_PER_RUN = 7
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
 * Records a style, and prints its phases and lag.
 * @param {import('./styles').Style} style
 */
async function recordStyle(style) {
  const directory = path.join(OUTPUT, style)
  const progress = startProgress(`Recording ${RUNS} runs of ${SECONDS_PER_RUN} s under load`)
  /** @type {LoadResult[]} */
  const loads = []
  try {
    for (let run = 0; run < RUNS; run++) {
      loads.push(await recordRun(style, `${directory}/`, (share) => progress.update((run + share) / RUNS)))
    }
  } finally {
    progress.end()
  }
  const report = readReport([directory])
  const worst = report.figures.blockers.slice(0, 1)
  await print(sections(lagText(report), timeText(report), microtasksText(report), blockersText('Worst blocker', worst)))
  return { directory, loads, figures: report.figures }
}

/** @param {Awaited<ReturnType<typeof recordStyle>>[]} sides */
function sideBySide(sides) {
  /** @type {(label: string, cell: (side: (typeof sides)[number]) => string) => string[]} */
  const row = (label, cell) => [label, ...sides.map(cell)]
  /** @param {LoadResult[]} loads */
  const medianP99 = (loads) => loads.map((load) => load.checkLatency.p99Ms).sort((a, b) => a - b)[(RUNS - 1) / 2]
  return table([
    ['', 'callbacks', 'await'],
    row("Clients' p99 for a token check", ({ loads }) => duration(medianP99(loads))),
    row('Failed requests', ({ loads }) => number(loads.reduce((sum, load) => sum + load.failures, 0))),
    row('Utilization', ({ figures }) => percent(figures.utilization)),
    row('Lag p99', ({ figures }) => duration(figures.lag.p99Ms)),
    row('Large microtask drains', ({ figures: { microtasks } }) => (microtasks ? number(microtasks.largeDrains) : '-')),
  ])
}

/** @param {string} title */
const heading = (title) => print(['', title, '='.repeat(title.length)])

async function main() {
  fs.rmSync(OUTPUT, { recursive: true, force: true })
  await print(['A sign-on service is ported from callbacks to async/await. Did that hurt its event loop?'])

  await heading('1. The baseline: callbacks')
  const before = await recordStyle('callbacks')
  await heading('2. The refactor: async/await')
  const after = await recordStyle('await')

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
