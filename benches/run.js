'use strict'

// node benches/run.js [name...] [--iterations N] [--quick]
//
// Prints each cost beside its peer. A missed target is a result; only a benchmark that cannot run is an error.
// --iterations sizes `memory`. --quick shows that the benchmarks work, and its figures mean little.

const path = require('node:path')
const { parseArgs } = require('node:util')
const { callInChild } = require('./support/child')
const { printMachine, printRows, progress } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')

/**
 * @typedef {import('./support/report').Row} Row
 * @typedef {(options: { quick: boolean, iterations?: number }) => Promise<Row[]>} Bench
 */

const NAMES = ['requests', 'layers', 'iteration', 'await', 'routes', 'pauses', 'idle', 'read', 'scrape', 'drops', 'memory']

runScript(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { quick: { type: 'boolean', default: false }, iterations: { type: 'string' } },
  })
  const unknown = positionals.find((name) => !NAMES.includes(name))
  if (unknown !== undefined) throw new RangeError(`There is no benchmark ${unknown}; choose from ${NAMES.join(', ')}`)
  const iterations = values.iterations === undefined ? undefined : positiveInteger('iterations', values.iterations)

  printMachine()
  /** @type {Row[]} */
  const rows = []
  for (const name of positionals.length > 0 ? positionals : NAMES) {
    progress(`Running ${name}`)
    try {
      rows.push(...await callInChild(path.join(__dirname, 'suite', name), 'run', { quick: values.quick, iterations }))
    } catch (error) {
      progress(/** @type {Error} */ (error).message)
      rows.push({ measure: name, ours: 'failed to run' })
      process.exitCode = 2
    }
  }
  printRows(rows)
  console.log('\n± is a 95% interval for the mean over pairs of processes, or else for the median of paired rounds.')
})
