'use strict'

// node benches/stopping.js [--experiments 200] [--only TEXT]
//
// Counts how whole experiments of `ab` end: its stopping rule and the analyser, on recordings of a simulated service.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { printTable, progress } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')
const { simulate } = require('./verdicts/simulation')

/** @typedef {Partial<import('./verdicts/simulation').Service>} Service */

const RANDOM = { isRegular: false }
const BUSY = { ...RANDOM, neighbour: 0.08 }
const TWICE = 'Twice the margin'
const [LEAST_RIGHT, MOST_PASSED_AT_TWICE] = [0.95, 0.02]
/** @type {[string, Service, Service][]} */
const CASES = [
  ['Identical code', {}, {}],
  ['Identical code, random load', RANDOM, {}],
  ['Identical code, 10% refused at random', { ...RANDOM, refused: 0.1 }, {}],
  ['Identical code, busy machine', BUSY, {}],
  ['401s from 2% to 3%', {}, { refused: 0.03 }],
  ['401s from 2% to 1%', {}, { refused: 0.01 }],
  ['401s from 0% to 1%, random load', { ...RANDOM, refused: 0 }, { refused: 0.01 }],
  ['401s from 2% to 3%, random load', RANDOM, { refused: 0.03 }],
  ['Twice the margin: 401s, from 10% at random', { ...RANDOM, refused: 0.1 }, { refused: 0.12 }],
  ['Twice the margin: errors', RANDOM, { failing: 0.004 }],
  ['Twice the margin: unanswered', RANDOM, { hung: 0.004 }],
  ['Twice the margin: own time', RANDOM, { costMs: 0.54 }],
  ['Twice the margin: median', RANDOM, { remoteMs: 46 }],
  ['Twice the margin: tail', RANDOM, { tail: 3.4 }],
  ['A lost limit on a shared pool', RANDOM, { concurrency: 30 }],
  ['A lost limit on a shared pool, busy machine', BUSY, { concurrency: 30 }],
]

runScript(async () => {
  const { values } = parseArgs({ options: { experiments: { type: 'string', default: '200' }, only: { type: 'string', default: '' } } })
  const experiments = positiveInteger('experiments', values.experiments)
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-stopping-'))
  try {
    const rows = CASES.filter(([name]) => name.includes(values.only)).map(([name, before, after]) => {
      progress(name)
      const ends = Array.from({ length: experiments }, (_, seed) => simulate(directory, before, after, seed).experiment())
      const count = (/** @type {string[]} */ ...verdicts) => ends.filter(({ verdict }) => verdicts.includes(verdict)).length
      const [passed, regressed] = [count('unchanged', 'improved'), count('regressed')]
      const right = Object.keys(after).length > 0 ? regressed : passed
      const isMet = name.startsWith(TWICE) ? passed <= MOST_PASSED_AT_TWICE * experiments : right >= LEAST_RIGHT * experiments
      const rounds = ends.reduce((sum, end) => sum + end.rounds, 0) / experiments
      return [name, ...[passed, regressed, count('inconclusive')].map(String), rounds.toFixed(1), isMet ? 'met' : 'missed']
    })
    printTable(['After', 'passed', 'regressed', 'inconclusive', 'Mean rounds', 'Result'], rows)
  } finally {
    fs.rmSync(directory, { recursive: true })
  }
})
