'use strict'

// The commands have process groups of their own, which Ctrl-C does not reach. So ab must live to stop them.

const { say } = require('../output')
const { dieOf } = require('../signals')

/** @type {NodeJS.Signals[]} */
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']

/**
 * On a signal, aborts the work, lets it clean up, and then ends this process as the signal would have.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} work
 */
async function interruptibly (work) {
  const controller = new AbortController()
  const { signal } = controller
  /** @param {NodeJS.Signals} name */
  function interrupt (name) {
    if (!signal.aborted) say([`loopscope: ${name}; stopping the commands`])
    controller.abort(name)
  }

  for (const name of ENDING_SIGNALS) process.on(name, interrupt)
  try {
    return await work(signal)
  } finally {
    for (const name of ENDING_SIGNALS) process.off(name, interrupt)
    if (signal.aborted) process.exit(dieOf(signal.reason))
  }
}

module.exports = { interruptibly }
