'use strict'

// A shell command in a process group of its own, with its output in a file.

const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const { endGroups } = require('./process-groups')

/** @typedef {Awaited<ReturnType<typeof startJob>>} Job */

const GRACE_MS = 5000

/**
 * If ab is killed outright, nothing of it runs to end the group. This shell then sees its pipe close, and does.
 * @param {number} group
 * @returns {() => Promise<unknown>} calls it off
 */
function killWhenOrphaned (group) {
  const script = `read _ || kill -s KILL -- -${group}`
  const guard = spawn('/bin/sh', ['-c', script], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
  const ended = once(guard, 'exit').catch(() => {})
  return () => {
    guard.kill('SIGKILL')
    return ended
  }
}

/**
 * @param {string} command
 * @param {{ env: NodeJS.ProcessEnv, log: string }} options
 */
async function startJob (command, { env, log }) {
  // A file, since a full pipe would block the loop that is being measured.
  const output = fs.openSync(log, 'w')
  const child = spawn('/bin/sh', ['-c', command], { env, detached: true, stdio: ['ignore', output, output] })
  fs.closeSync(output)
  await once(child, 'spawn')
  const leader = /** @type {number} */ (child.pid)
  const callOffGuard = killWhenOrphaned(leader)

  return {
    command,
    log,
    hasEnded: () => child.exitCode !== null || child.signalCode !== null,
    hasSucceeded: () => child.exitCode === 0,
    ending: () => child.signalCode ? `was killed by ${child.signalCode}` : `exited with code ${child.exitCode}`,

    /** @param {{ graceMs?: number, strays?: number[] }} [options] */
    async stop ({ graceMs = GRACE_MS, strays = [] } = {}) {
      await endGroups(leader, { graceMs, strays })
      await callOffGuard()
    },
  }
}

module.exports = { startJob }
