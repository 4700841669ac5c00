'use strict'

// node benches/blame.js [--runs 20]
//
// Plants each cause of a stall in fresh processes, and counts how often it is seen and named.

const { parseArgs } = require('node:util')
const { FAULTS, calibrate } = require('./blame/faults')
const { startChild } = require('./support/child')
const { printMachine, printTable, progress } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')
const { median } = require('./support/statistics')

/** @typedef {typeof import('./blame/trial').runTrial} RunTrial */
/** @typedef {Awaited<ReturnType<RunTrial>>} Trial */

const TARGET_SHARE = 0.95
const SEEN_SHARE = 0.75
const HEADER = [
  'Planted',
  'Block',
  'loopscope saw it',
  'Named the cause',
  'Named the function',
  'Result',
  'monitorEventLoopDelay saw it',
  'Datadog saw it',
]

/** @type {RunTrial} */
function trialInChild(input) {
  const { child, result, stop } = startChild(require.resolve('./blame/trial'), 'runTrial', input)
  child.on('message', (/** @type {{ freezeMs?: number }} */ { freezeMs }) => {
    if (freezeMs === undefined) return
    child.kill('SIGSTOP')
    setTimeout(() => child.kill('SIGCONT'), freezeMs)
  })
  return result.finally(stop)
}

/**
 * @param {string} name
 * @param {Trial[]} trials
 */
function summarise(name, trials) {
  const { cause, culprit } = FAULTS[name]
  /** @param {(trial: Trial) => boolean} test */
  const tally = (test) => `${trials.filter(test).length}/${trials.length}`
  /** @param {'stallMs' | 'delayMs' | 'datadogMs'} figure */
  const saw = (figure) => tally((trial) => trial[figure] >= SEEN_SHARE * trial.blockMs)

  const wrong = trials.filter((trial) => trial.cause !== cause || (culprit && trial.culprit !== culprit))
  for (const trial of wrong) progress(`  blamed on ${trial.cause}, in ${trial.culprit}`)
  return [
    name,
    `${median(trials.map(({ blockMs }) => blockMs)).toFixed(0)} ms`,
    saw('stallMs'),
    `${tally((trial) => trial.cause === cause)} ${cause}`,
    culprit ? tally((trial) => trial.culprit === culprit) : 'none to name',
    trials.length - wrong.length >= TARGET_SHARE * trials.length ? 'met' : 'missed',
    saw('delayMs'),
    saw('datadogMs'),
  ]
}

runScript(async () => {
  const { values } = parseArgs({ options: { runs: { type: 'string', default: '20' } } })
  const runs = positiveInteger('runs', values.runs)

  printMachine()
  const sizes = calibrate()
  const rows = []
  for (const name of Object.keys(FAULTS)) {
    progress(`Planting: ${name}`)
    const trials = []
    for (let run = 0; run < runs; run++) trials.push(await trialInChild({ name, sizes, fromIo: run % 2 === 1 }))
    rows.push(summarise(name, trials))
  }
  printTable(HEADER, rows)
  console.log(
    '\nRuns begin in a timer and in an I/O callback by turns. A monitor saw the block if its maximum was at least ' +
    `${SEEN_SHARE * 100}% of it; the two peers name nothing. The target is the right cause and function together ` +
    `in ${TARGET_SHARE * 100}% of runs.`,
  )
})
