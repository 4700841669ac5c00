'use strict'

// `npm start`: has `loopscope ab` judge the service's port to async/await, and tells the story of what it found.

const fs = require('node:fs')
const path = require('node:path')
const { runExperiment } = require('../../lib/cli/ab')
const { parseCommand } = require('../../lib/cli/arguments')
const { writePage } = require('../../lib/cli/html')
const { print, say } = require('../../lib/cli/output')
const { blockersText } = require('../../lib/report/text/blockers')
const { verdictText } = require('../../lib/report/text/comparison')
const { duration, number, percent } = require('../../lib/wording/format')
const { sections, table } = require('../../lib/report/text/layout')
const { lagText, microtasksText, timeText } = require('../../lib/report/text/report')
const { routesText } = require('../../lib/report/text/requests')

/** @typedef {{ loads: import('./load').LoadResult[], figures: import('../../lib/native').ShownFigures }} Side */

const ROOT = path.join(__dirname, '..', '..')
const OUTPUT = 'dist/demo'
const FLAGS = {
  before: 'node examples/sso/server.js --style callbacks',
  after: 'node examples/sso/server.js --style await',
  load: 'node examples/sso/load.js --port $LOOPSCOPE_PORT --seconds 4',
  budget: '75s',
  record: OUTPUT,
}

/**
 * What the load printed in each round against one side.
 * @type {(logs: string, name: string) => Side['loads']}
 */
function loadResults(logs, name) {
  const files = fs.readdirSync(logs).filter((file) => file.startsWith(name) && file.endsWith('-load.log'))
  // Node may print warnings around the result.
  return files.map((file) => JSON.parse(fs.readFileSync(path.join(logs, file), 'utf8').match(/^\{$.*^\}$/ms)?.[0] ?? ''))
}

/** @param {import('../../lib/native/analysis').Report} report */
function sideText(report) {
  const worst = blockersText('Worst blockers', report.figures.blockers.slice(0, 2))
  return sections(lagText(report), timeText(report), microtasksText(report), routesText(report), worst)
}

/** @param {Side[]} sides */
function sideBySide(sides) {
  /** @type {(label: string, cell: (side: Side) => string) => string[]} */
  const row = (label, cell) => [label, ...sides.map(cell)]
  /** @param {Side['loads']} loads */
  const medianP99 = (loads) => loads.map((load) => load.checkLatency.p99Ms).sort((a, b) => a - b)[loads.length >> 1]
  return table([
    ['', 'callbacks', 'await'],
    row("Clients' p99 for a token check", ({ loads }) => duration(medianP99(loads))),
    row('Utilization', ({ figures }) => percent(figures.utilization)),
    row('Microtask storms', ({ figures: { microtasks } }) => (typeof microtasks?.storms === 'number' ? number(microtasks.storms) : '-')),
  ])
}

/** @param {string} title */
const heading = (title) => print(['', title, '='.repeat(title.length)])

async function main() {
  process.chdir(ROOT)
  // The commands say `node`, which must be this one.
  process.env.PATH = `${path.dirname(process.execPath)}${path.delimiter}${process.env.PATH}`
  fs.rmSync(OUTPUT, { recursive: true, force: true })
  const flags = Object.entries(FLAGS)
  await print(['A sign-on service is ported from callbacks to async/await. Did that hurt its event loop?', ''])
  await print(['loopscope ab', ...flags.map(([name, value]) => `  --${name} '${value}'`)].join(' \\\n').split('\n').concat(''))
  const command = parseCommand(['ab', ...flags.map(([name, value]) => `--${name}=${value}`)])
  const { compared, workspace } = await runExperiment(/** @type {import('../../lib/cli/arguments').Ab} */ (command))

  await heading('1. The baseline: callbacks')
  await print(sideText(compared.before))
  await heading('2. The refactor: async/await')
  await print(sideText(compared.after))

  await heading('3. What changed')
  const sides = /** @type {const} */ (['before', 'after']).map((name) => {
    return { loads: loadResults(workspace.logs, name), figures: compared[name].figures }
  })
  await print([...sideBySide(sides), '', ...verdictText(compared.comparison), ''])
  await print([`Every figure: node bin/loopscope.js compare --before ${OUTPUT}/before --after ${OUTPUT}/after`])
  await print(writePage(path.join(OUTPUT, 'report.html'), (pages) => pages.comparisonPage(compared)))
}

main().catch((error) => {
  process.exitCode = 1
  return say([`The demo failed: ${error.message}`, ...error.details ?? []])
})
