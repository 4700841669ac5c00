'use strict'

// node benches/verdicts.js [--comparisons 20] [--seconds 5] [--keep DIR]
//
// Records the example under load in fresh processes, and counts the verdicts of `compare`.
// Recordings that are already in DIR are used again.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { runLoad, startService } = require('../examples/sso/harness')
const { loadBinding } = require('../lib/native/binding')
const { readMachineTime } = require('./support/proc')
const { printMachine, printTable, progress } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')

/** @typedef {import('../lib/native/analysis').Comparison} Comparison */

const VERDICTS = ['regressed', 'inconclusive', 'unchanged', 'improved']
const RUNS_A_SIDE = 3
const ALLOWED_MISSES = 0.05

/** @type {(comparison: Comparison) => boolean} */
const unchanged = ({ verdict }) => verdict === 'unchanged'

/** @type {(comparison: Comparison) => boolean} */
const noWorse = ({ verdict }) => verdict === 'unchanged' || verdict === 'improved'

/** @type {(comparison: Comparison) => boolean} */
const caughtAndNamed = ({ verdict, newBlockers }) => {
  return verdict === 'regressed' && newBlockers.some(({ stack }) => stack.some((frame) => frame.function === 'expandGroups'))
}

const CASES = /** @type {const} */ ([
  { name: 'Identical code', style: 'callbacks', wanted: 'unchanged', isRight: unchanged },
  { name: 'The refactor', style: 'await', wanted: 'regressed, naming expandGroups', isRight: caughtAndNamed },
  { name: 'Yield restored', style: 'await-yield', wanted: 'unchanged or improved', isRight: noWorse },
])

/**
 * @param {string} file
 * @param {import('../examples/sso/styles').Style} style
 * @param {number} seconds
 */
async function record(file, style, seconds) {
  if (fs.existsSync(file)) return file
  const service = await startService({ style, loopscope: { record: file, recordIntervalMs: 500 } })
  await runLoad({ port: service.port, seconds }).finally(service.stop)
  return file
}

/**
 * @param {{ before: string, after: string[] }[]} rounds `after` has a recording for each case
 * @param {number} runs for each side of one comparison; no run takes part in two comparisons of a case
 */
function tally(rounds, runs) {
  const binding = loadBinding()
  const groups = Array.from({ length: Math.floor(rounds.length / runs) }, (_, at) => rounds.slice(at * runs, (at + 1) * runs))
  return CASES.map(({ name, wanted, isRight }, index) => {
    /** @type {Comparison[]} */
    const comparisons = groups.map((group) => {
      const [before, after] = [group.map((round) => round.before), group.map((round) => round.after[index])]
      return JSON.parse(binding.compare(before, after, () => {})).comparison
    })
    const missed = comparisons.filter((comparison) => !isRight(comparison))
    for (const { verdict, summary } of missed) progress(`${name}: ${verdict}. ${summary.join(' ')}`)
    const wrong = missed.filter(({ verdict }) => verdict !== 'inconclusive')
    return [
      name,
      String(runs),
      ...VERDICTS.map((verdict) => String(comparisons.filter((comparison) => comparison.verdict === verdict).length)),
      `${wanted}: ${comparisons.length - missed.length}/${comparisons.length}`,
      String(wrong.length),
      missed.length <= ALLOWED_MISSES * comparisons.length ? 'met' : 'missed',
    ]
  })
}

runScript(async () => {
  const { values } = parseArgs({
    options: {
      comparisons: { type: 'string', default: '20' },
      seconds: { type: 'string', default: '5' },
      keep: { type: 'string' },
    },
  })
  const [count, seconds] = [positiveInteger('comparisons', values.comparisons), positiveInteger('seconds', values.seconds)]
  const directory = values.keep ?? fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-verdicts-'))
  fs.mkdirSync(directory, { recursive: true })
  printMachine()
  const began = readMachineTime()
  try {
    /** @type {Parameters<typeof tally>[0]} */
    const rounds = []
    for (let round = 1; round <= count; round++) {
      progress(`Recording round ${round} of ${count}`)
      const file = (/** @type {string} */ name) => path.resolve(directory, `${name}-${round}.ndjson`)
      const before = await record(file('baseline'), 'callbacks', seconds)
      const after = []
      for (const { style } of CASES) after.push(await record(file(style), style, seconds))
      rounds.push({ before, after })
    }
    const rows = [1, RUNS_A_SIDE].filter((runs) => runs <= count).flatMap((runs) => tally(rounds, runs))
    printTable(['After', 'Runs a side', ...VERDICTS, 'Right', 'Wrong', 'Result'], rows)
    console.log(`\nBefore is always the callback style. Each run is a fresh process under ${seconds} s of the mixed load.`)
    const ended = readMachineTime()
    const [used, stolen] = [ended.used - began.used, ended.stolen - began.stolen]
    console.log(`The hypervisor withheld ${(100 * stolen / (used + stolen)).toFixed(0)}% of the CPU time that was wanted.`)
  } finally {
    if (!values.keep) fs.rmSync(directory, { recursive: true })
  }
})
