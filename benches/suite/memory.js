'use strict'

// Resident memory with everything on, beside a process that does the same work and never loads loopscope.

const { once } = require('node:events')
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads')
const { callInChild } = require('../support/child')
const { everythingSwitch } = require('../support/monitoring')
const { readFootprint } = require('../support/proc')
const { megabytes, whole } = require('../support/report')
const { immediates, iterate, variedWork } = require('../support/workloads')

const MOST_ADDED_BYTES = 12e6
const FLAT_WITHIN_BYTES = 1e6
// The history of windows is thinned with age, so it gains most of its size in the first half minute.
const WARM_UP_MS = 30_000
// V8 resizes its young generation by more than we are looking for, unless it is small.
const NODE_FLAGS = ['--expose-gc', '--max-semi-space-size=1']

function settledRss() {
  globalThis.gc?.()
  return readFootprint(process.pid)
}

/** @param {{ monitored: boolean, warmUpMs: number }} input */
async function warmUp({ monitored, warmUpMs }) {
  if (monitored) everythingSwitch().on()
  await variedWork(warmUpMs / 10)
  await immediates(warmUpMs)
}

/** @param {{ monitored: boolean, iterations: number, warmUpMs: number }} input */
async function trackRss({ iterations, ...input }) {
  await warmUp(input)
  const before = settledRss()
  await iterate(iterations)
  const after = settledRss()
  const addWorker = () => once(new Worker(__filename, { workerData: input }), 'message').then(settledRss)
  // The first also pays for the pages of Node's own code that any worker uses.
  const [withOne, withTwo] = [await addWorker(), await addWorker()]
  return { before, after, workerBytes: withTwo.rssBytes - withOne.rssBytes }
}

/** The listener keeps the worker, and its memory, until the process ends. */
async function beWorker() {
  await warmUp(workerData)
  parentPort?.on('message', () => {}).postMessage(settledRss())
}

/** @type {import('../run').Bench} */
async function run({ quick, iterations = quick ? 100_000 : 5_000_000 }) {
  /** @type {(monitored: boolean) => ReturnType<typeof trackRss>} */
  const track = (monitored) => {
    return callInChild(__filename, 'trackRss', { monitored, iterations, warmUpMs: quick ? 1000 : WARM_UP_MS }, NODE_FLAGS)
  }
  const [ours, bare] = await Promise.all([track(true), track(false)])
  /** @type {(measure: string, bytesOf: (tracked: typeof ours) => number) => import('../run').Row} */
  const addedRow = (measure, bytesOf) => ({
    measure,
    ours: megabytes(bytesOf(ours) - bytesOf(bare)),
    peer: `to ${megabytes(bytesOf(bare))} (unmonitored)`,
    target: `< ${megabytes(MOST_ADDED_BYTES)}`,
    met: bytesOf(ours) - bytesOf(bare) < MOST_ADDED_BYTES,
  })
  const [growth, bareGrowth] = [ours, bare].map(({ before, after }) => after.rssBytes - before.rssBytes)
  return [
    addedRow('Private memory added', ({ after }) => after.privateBytes),
    addedRow('RSS added, with shared pages of code', ({ after }) => after.rssBytes),
    addedRow('RSS added for each further thread', ({ workerBytes }) => workerBytes),
    {
      measure: `RSS growth over ${whole(iterations)} iterations`,
      ours: megabytes(growth),
      peer: `${megabytes(bareGrowth)} (unmonitored)`,
      target: `< ${megabytes(FLAT_WITHIN_BYTES)}`,
      met: growth < FLAT_WITHIN_BYTES,
    },
  ]
}

module.exports = { run, trackRss }

if (!isMainThread) beWorker()
