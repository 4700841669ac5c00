'use strict'

// Runs inside the child process: starts monitored workers, and terminates each in a known state.

const { once } = require('node:events')
const { Worker } = require('node:worker_threads')
const { sleep } = require('./kit')

const WORKER = require.resolve('../fixtures/survival/doomed-worker')
const STATES = [
  'idle', 'spinning', 'being captured', 'in a promise storm', 'in a native wait', 'reading its figures', 'restarting',
]

/** Gives the worker's last status and its exit code. */
async function terminateWorker(state, afterMs) {
  const worker = new Worker(WORKER, { workerData: state })
  const [status] = await once(worker, 'message')
  await sleep(afterMs)
  return `${status} ${await worker.terminate()}`
}

module.exports = { WORKER, STATES, terminateWorker }
