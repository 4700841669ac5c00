'use strict'

// Makes `run` and its program look like one process to whoever sends signals or waits for the end.

const { spawn } = require('node:child_process')
const { constants } = require('node:os')

/** @type {NodeJS.Signals[]} */
const RELAYED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2']
/** Dying of the others could dump a core over the program's. */
const REPEATED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL', 'SIGUSR2']

/**
 * A process that only a signal to the whole group can kill. Node does not tell who sent a signal, or to whom.
 * @returns {() => Promise<NodeJS.Signals | null>} ends it, and gives the signal that had killed it
 */
function startWitness () {
  const witness = spawn('/bin/sh', ['-c', 'ulimit -c 0; exec cat'], { stdio: ['pipe', 'ignore', 'ignore'] })
  /** @type {Promise<NodeJS.Signals | null>} */
  const ended = new Promise((resolve) => {
    witness.on('exit', (_code, signal) => resolve(signal)).on('error', () => resolve(null))
  })
  return () => {
    witness.stdin?.destroy()
    return ended
  }
}

/**
 * Calls `send` for signals to this process alone. One to the group, such as Ctrl-C, has reached the
 * program already, and many programs take a second one as the order to quit without cleaning up.
 * @param {(signal: NodeJS.Signals) => void} send
 * @returns {() => void} stops relaying
 */
function relaySignals (send) {
  let askWitness = startWitness()
  let decided = Promise.resolve()
  /** Signals that come together are handled in any order, so a witness may have died of a later one. */
  const sentToGroup = new Set()
  /** @param {NodeJS.Signals} signal */
  function relay (signal) {
    const witnessed = askWitness()
    askWitness = startWitness()
    decided = decided.then(async () => {
      sentToGroup.add(await witnessed)
      if (!sentToGroup.delete(signal)) send(signal)
    })
  }
  for (const signal of RELAYED) process.on(signal, relay)
  return () => {
    for (const signal of RELAYED) process.off(signal, relay)
    askWitness()
  }
}

/**
 * Ends this process by the signal that ended the program, or else gives the exit code that a shell would.
 * @param {NodeJS.Signals} signal
 */
function dieOf (signal) {
  if (REPEATED.includes(signal)) process.kill(process.pid, signal)
  return 128 + constants.signals[signal]
}

module.exports = { relaySignals, dieOf }
