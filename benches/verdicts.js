'use strict'

// node benches/verdicts.js [--noisy] [--service example|fastify] [--after VARIANT]... [--runs 6] [--seconds 5] [--keep DIR]
//
// Records two services in several variants, and counts how often `compare` is right about each against the old code.
// With --runs 60 no two comparisons share a run. Recordings that are already in DIR are used again.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { readComparison } = require('../lib/cli/recordings')
const { printMachine, printTable, progress } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')
const { SERVICES, record } = require('./verdicts/record')

/**
 * @typedef {import('../lib/native/analysis').Comparison} Comparison
 * @typedef {keyof SERVICES} Service
 * @typedef {(variant: string, run: number) => string} FileOf
 */

const VERDICTS = ['regressed', 'inconclusive', 'unchanged', 'improved']
const COMPARISONS = 20
const RUNS_A_SIDE = 3
const LEAST_RIGHT = { quiet: 19, noisy: 16 }
const BASELINE = 'baseline'
const CASES = {
  callbacks: { name: 'Identical code', right: ['unchanged'] },
  faithful: { name: 'A faithful port', right: ['unchanged', 'improved'] },
  'lost-yield': { name: 'A lost yield', right: ['regressed'] },
  serialised: { name: 'Serialised calls', right: ['regressed'] },
  block: { name: 'A synchronous block', right: ['regressed'] },
  errors: { name: 'New errors', right: ['regressed'] },
  statuses: { name: 'A shift of 1% in statuses', right: ['regressed'] },
  tail: { name: 'A slower tail', right: ['regressed'] },
}

/** @type {(rounds: number[], size: number) => number[][]} */
function choices (rounds, size) {
  return size === 0 ? [[]] : rounds.flatMap((first, at) => choices(rounds.slice(at + 1), size - 1).map((rest) => [first, ...rest]))
}

/**
 * The rounds that each comparison takes. From 60 rounds on, no two comparisons share one.
 * @param {number} runs
 */
function draws (runs) {
  const rounds = Array.from({ length: runs }, (_, at) => at)
  const apart = runs >= COMPARISONS * RUNS_A_SIDE
  const all = apart ? rounds.slice(0, COMPARISONS).map((at) => rounds.slice(at * RUNS_A_SIDE, (at + 1) * RUNS_A_SIDE)) : choices(rounds, RUNS_A_SIDE)
  if (all.length < COMPARISONS) throw new RangeError(`--runs must be 6 or more, for ${COMPARISONS} different comparisons`)
  return Array.from({ length: COMPARISONS }, (_, at) => all[Math.floor(at * all.length / COMPARISONS)])
}

/** @type {(service: Service, variants: string[], fileOf: FileOf, drawn: number[][], leastRight: number) => string[][]} */
function tally (service, variants, fileOf, drawn, leastRight) {
  return Object.entries(CASES).filter(([variant]) => variants.includes(variant)).map(([variant, { name, right }]) => {
    const names = /** @type {Record<string, RegExp>} */ (SERVICES[service].names)[variant]
    /** @type {Comparison[]} */
    const comparisons = drawn.map((rounds) => {
      const [before, after] = [BASELINE, variant].map((side) => rounds.map((round) => fileOf(side, round)))
      return readComparison(before, after).comparison
    })
    const missed = comparisons.filter(({ verdict, summary }) => !right.includes(verdict) || names?.test(summary.join(' ')) === false)
    for (const { verdict, summary } of missed) progress(`${service}, ${name}: ${verdict}. ${summary.join(' ')}`)
    const count = (/** @type {string} */ wanted) => comparisons.filter(({ verdict }) => verdict === wanted).length
    const isSafe = names ? count('unchanged') + count('improved') === 0 : count('regressed') <= 1
    const rightCount = comparisons.length - missed.length
    return [service, name, ...[...VERDICTS.map(count), rightCount].map(String), rightCount >= leastRight && isSafe ? 'met' : 'missed']
  })
}

runScript(async () => {
  const { values } = parseArgs({
    options: {
      noisy: { type: 'boolean', default: false },
      service: { type: 'string', multiple: true, default: Object.keys(SERVICES) },
      after: { type: 'string', multiple: true, default: Object.keys(CASES) },
      runs: { type: 'string', default: '6' },
      seconds: { type: 'string', default: '5' },
      keep: { type: 'string' },
    },
  })
  const [runs, seconds] = [positiveInteger('runs', values.runs), positiveInteger('seconds', values.seconds)]
  const drawn = draws(runs)
  const machine = values.noisy ? 'noisy' : 'quiet'
  const unknown = values.service.find((name) => !Object.hasOwn(SERVICES, name))
  if (unknown) throw new RangeError(`--service must be ${Object.keys(SERVICES).join(' or ')}; got ${unknown}`)
  if (!values.after.every((name) => Object.hasOwn(CASES, name))) throw new RangeError(`--after must be one of ${Object.keys(CASES).join(', ')}`)
  const directory = values.keep ?? fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-verdicts-'))
  fs.mkdirSync(directory, { recursive: true })
  printMachine()
  try {
    const rows = []
    for (const service of /** @type {Service[]} */ (values.service)) {
      /** @type {FileOf} */
      const fileOf = (side, round) => path.resolve(directory, `${machine}-${service}-${side}-${round}.ndjson`)
      for (let round = 0; round < runs; round++) {
        progress(`Recording ${service}, round ${round + 1} of ${runs}`)
        for (const side of [BASELINE, ...values.after]) {
          const variant = side === BASELINE ? 'callbacks' : side
          await record({ file: fileOf(side, round), service, variant, seconds, isNoisy: values.noisy })
        }
      }
      rows.push(...tally(service, values.after, fileOf, drawn, LEAST_RIGHT[machine]))
    }
    printTable(['Service', 'After', ...VERDICTS, `Right of ${COMPARISONS}`, 'Result'], rows)
    console.log(`\nEach comparison takes ${RUNS_A_SIDE} of the ${runs} rounds, of ${seconds} s of load on a ${machine} machine.`)
    console.log('A regression is right only if the summary names its route or function.')
  } finally {
    if (!values.keep) fs.rmSync(directory, { recursive: true })
  }
})
