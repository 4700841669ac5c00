'use strict'

// One run: a side is started, loaded and stopped.

const fs = require('node:fs')
const { counted } = require('../../wording/format')
const { readReport } = require('../recordings')
const { failure } = require('./failure')
const { isStuck, loopHang, requestHang } = require('./hangs')
const { startJob } = require('./job')
const { startSide } = require('./side')
const { waitUntil } = require('./wait')

/**
 * @typedef {'before' | 'after'} SideName
 *
 * @typedef {object} Run
 * @property {SideName} name
 * @property {import('./workspace').RunFiles} files
 * @property {number} loadTimeoutMs
 * @property {import('./hangs').Baseline | null} baseline for the new code only
 * @property {(text: string) => Promise<void>} tell shows progress
 *
 * @typedef {import('./hangs').Baseline & { hang: string | null }} Outcome
 */

/** @param {string} recording */
const isEmpty = (recording) => !fs.statSync(recording, { throwIfNoEntry: false })?.size

/**
 * What the side saw, since a load tool rarely says which requests went wrong.
 * @param {Run} run
 */
function failedRequests ({ name, files }) {
  const routes = isEmpty(files.recording) ? [] : readReport([files.recording]).figures.routes ?? []
  const [worst] = routes.filter(({ errors }) => errors > 0).sort((a, b) => b.errors - a.errors)
  if (!worst) return []
  return [
    `The ${name} side failed or never answered ${counted(worst.errors, 'request')} to ${worst.route}.`,
    'To have such errors judged instead, end the load command with "|| true".',
  ]
}

/**
 * @param {Run} run
 * @param {import('./side').Side} side
 * @param {import('../arguments').Ab} command
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
async function applyLoad (run, side, command, signal) {
  const { name, files, loadTimeoutMs, baseline, tell } = run
  const { threads } = side
  const ports = threads.ports()
  const where = `${ports.length === 1 ? 'port' : 'ports'} ${ports.join(', ')}`
  await tell(`${ports.length > 0 ? `ready on ${where}` : 'ready, though no watched process listens on a port'}; running the load`)

  const env = { ...process.env, LOOPSCOPE_PORT: ports[0]?.toString() }
  const load = await startJob(command.load, { env, log: files.loadLog })
  const began = performance.now()
  const figures = () => ({ loadMs: performance.now() - began, unansweredMs: threads.unansweredMs() })
  let isInTime, hasSucceeded
  try {
    const isOver = () => load.hasEnded() || side.job.hasEnded() || threads.isHung() || isStuck(figures(), baseline)
    isInTime = await waitUntil(isOver, { timeoutMs: loadTimeoutMs, signal })
    // Read now, since a load may exit with 0 when it is told to stop.
    hasSucceeded = load.hasSucceeded()
  } finally {
    await load.stop()
  }
  if (!threads.isHung()) await side.finishRecording()

  // The side is looked at first, since its crash or hang makes the load fail too.
  if (threads.isHung()) return { ...figures(), hang: loopHang }
  await side.throwIfCrashed()
  const hang = hasSucceeded ? null : requestHang(figures(), baseline)
  if (hang) return { ...figures(), hang }
  if (!isInTime) {
    throw failure(`the load against the ${name} side was still running when the time budget was spent`, load,
      ['The load must end by itself, and give up on a request that gets no answer. --budget allows more time.'])
  }
  if (!hasSucceeded) throw failure(`the load ${load.ending()} against the ${name} side`, load, failedRequests(run))
  // autocannon, for one, succeeds when every connection is refused.
  if (!command.ready && threads.connections() === 0) {
    throw failure(`the load never connected to the ${name} side, which listens on ${where}`, load,
      ['Check its address; $LOOPSCOPE_PORT holds the port. If the load comes another way, give --ready URL.'])
  }
  if (isEmpty(files.recording)) {
    throw failure(`nothing was recorded of the ${name} side`, side.job,
      ['It must run Node on this machine, keep NODE_OPTIONS, and set neither LOOPSCOPE=off nor the record option.'])
  }
  return { ...figures(), hang: null }
}

/**
 * Whatever happens, nothing of the run is alive when this settles.
 * @param {Run} run
 * @param {import('../arguments').Ab} command
 * @param {AbortSignal} signal
 */
async function performRun (run, command, signal) {
  signal.throwIfAborted()
  const side = await startSide(run, command, signal)
  try {
    await side.untilReady()
    return await applyLoad(run, side, command, signal)
  } finally {
    await side.stop()
  }
}

module.exports = { performRun }
