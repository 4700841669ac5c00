'use strict'

// node benches/merge.js [--intervals 432000]
//
// Merges a day of 50 processes, and a tenth of that. Exits 1 if a target is missed.
// The recordings take up to 10 GB of the temporary directory while it runs.

const { parseArgs } = require('node:util')
const { LOAD_SECONDS, PROCESSES, recordExample, writeFleet } = require('./merge/fleet')
const { callInChild } = require('./support/child')
const { megabytes, printMachine, printRows, progress, whole } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')

const DAY = 432_000
const MOST_SECONDS = 60
const MOST_BYTES = 200e6
const GROWTH = 10

/**
 * @param {import('./merge/fleet').Interval[]} samples
 * @param {number} intervals
 */
async function measureMerge(samples, intervals) {
  progress(`Writing ${whole(intervals)} intervals`)
  const { directory, bytes } = await writeFleet(samples, intervals)
  progress(`Merging ${megabytes(bytes)}`)
  /** @type {ReturnType<typeof import('./merge/reader').readAll>} */
  const read = await callInChild(require.resolve('./merge/reader'), 'readAll', directory)
  // A reader that skipped its input would meet every target.
  if (read.intervals !== intervals) {
    throw new Error(`${read.intervals} of ${intervals} intervals were merged. ${read.notes.join(' ')}`)
  }
  return { ...read, bytes }
}

runScript(async () => {
  const { values } = parseArgs({ options: { intervals: { type: 'string', default: String(DAY) } } })
  const intervals = positiveInteger('intervals', values.intervals)
  if (intervals % (PROCESSES * GROWTH) !== 0 || intervals > DAY) {
    throw new RangeError(`--intervals must be a multiple of ${PROCESSES * GROWTH} up to ${DAY}; got ${intervals}`)
  }
  // Unlike death by a signal, an exit removes the temporary files.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2))

  printMachine()
  progress(`Recording the example under load for ${LOAD_SECONDS} s`)
  const samples = await recordExample()
  const tenth = await measureMerge(samples, intervals / GROWTH)
  const all = await measureMerge(samples, intervals)

  /** @type {(met: boolean) => boolean | undefined} */
  const ifWholeDay = (met) => (intervals === DAY ? met : undefined)
  const rows = [
    {
      measure: `Time to merge ${whole(intervals)} intervals (${megabytes(all.bytes)})`,
      ours: `${all.seconds.toFixed(1)} s`,
      target: `a day in under ${MOST_SECONDS} s`,
      met: ifWholeDay(all.seconds < MOST_SECONDS),
    },
    { measure: 'CPU time per interval', ours: `${whole((all.cpuSeconds / intervals) * 1e6)} µs` },
    {
      measure: 'Peak RSS',
      ours: megabytes(all.peakBytes),
      target: `a day in under ${megabytes(MOST_BYTES)}`,
      met: ifWholeDay(all.peakBytes < MOST_BYTES),
    },
    {
      measure: 'Time against that for a tenth of the input',
      ours: `${all.seconds.toFixed(2)} s against ${tenth.seconds.toFixed(2)} s`,
      ratio: (all.seconds / tenth.seconds).toFixed(2),
      target: `ratio ≤ ${GROWTH}`,
      met: all.seconds <= GROWTH * tenth.seconds,
    },
  ]
  printRows(rows)
  if (rows.some(({ met }) => met === false)) process.exitCode = 1
})
