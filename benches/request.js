'use strict'

// node benches/request.js [instructions] [time] [--quick]
//
// The cost of a request to the example's token check, saturated, with everything on and with nothing.
// `instructions` needs valgrind.

const { spawnSync } = require('node:child_process')
const { parseArgs } = require('node:util')
const { countInstructions } = require('./request/instructions')
const { callInChild } = require('./support/child')
const { slowdownRow } = require('./support/paired')
const { against, printMachine, printRows, progress, whole } = require('./support/report')
const { runScript } = require('./support/script')
const { median } = require('./support/statistics')

/**
 * @typedef {import('./request/instructions').Instructions} Instructions
 * @typedef {import('./support/report').Row} Row
 * @typedef {(quick: boolean) => Promise<{ rows: Row[], note: string }>} Method
 */

const LIMIT = 1.01

/** @type {Method} */
async function instructions(quick) {
  if (spawnSync('valgrind', ['--version']).error) throw new Error('Install valgrind, or run only `request.js time`.')
  const amounts = quick
    ? { warmUp: 50, small: 20, large: 120, repeats: 1 }
    : { warmUp: 6000, small: 100, large: 1100, repeats: 3 }
  progress('Warming up under callgrind')
  const [on, off] = await Promise.all([countInstructions(true, amounts), countInstructions(false, amounts)])

  /** @type {(measure: string, pick: (counts: Instructions) => number, limit?: number) => Row} */
  function row(measure, pick, limit) {
    const [ours, peer] = [on.map(pick), off.map(pick)]
    /** @param {number[]} counts */
    const describe = (counts) => `${whole(median(counts))} ± ${whole((Math.max(...counts) - Math.min(...counts)) / 2)}`
    const ratio = against(median(ours), median(peer), limit)
    return { measure, ours: describe(ours), peer: `${describe(peer)} (LOOPSCOPE=off)`, ...ratio }
  }
  return {
    rows: [
      row('Instructions per request, all threads', ({ loop, side, others }) => loop + side + others, LIMIT),
      row('Instructions per request, without the side thread', ({ loop, others }) => loop + others),
      row('Instructions per request, loop thread', ({ loop }) => loop),
    ],
    note: `Instructions are those of user space; ± is half the range of ${amounts.repeats} slopes. callgrind slows ` +
      'the service many times over, so the counts overstate what goes by the clock: the side thread\'s polling, ' +
      'and stack samples of tasks that only look long. The stall threshold is raised, so no stall is reported.',
  }
}

/** @type {Method} */
async function time(quick) {
  progress('Timing paired rounds')
  const size = quick ? { pairs: 4, warmUpMs: 500 } : { pairs: 120, warmUpMs: 4000 }
  const pairs = await callInChild(require.resolve('./request/cpu-time'), 'timeRequests', size)
  return {
    rows: [
      slowdownRow('CPU per request, all threads', pairs, 'processNs', { unit: 'µs', limit: LIMIT }),
      slowdownRow('CPU per request, loop thread', pairs, 'loopNs', { unit: 'µs' }),
    ],
    note: `CPU time includes the kernel's; ± is a 95% interval for the median of ${size.pairs} off and on pairs.`,
  }
}

/** @type {Record<string, Method>} */
const METHODS = { instructions, time }

runScript(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { quick: { type: 'boolean', default: false } },
  })
  const unknown = positionals.find((name) => !Object.hasOwn(METHODS, name))
  if (unknown !== undefined) throw new RangeError(`There is no method ${unknown}; choose instructions or time`)

  printMachine()
  const results = []
  for (const name of positionals.length > 0 ? positionals : Object.keys(METHODS)) {
    results.push(await METHODS[name](values.quick))
  }
  printRows(results.flatMap(({ rows }) => rows))
  for (const { note } of results) console.log(`\n${note}`)
})
