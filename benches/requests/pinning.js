'use strict'

// Where the kernel puts a client and its server changes a request's cost by more than any monitor does.

const { execFileSync } = require('node:child_process')

/** @type {(pid: number, cpus: string, policy: '--batch' | '--other') => void} */
function place(pid, cpus, policy) {
  execFileSync('taskset', ['--cpu-list', '--pid', cpus, String(pid)])
  execFileSync('chrt', [policy, '--pid', '0', String(pid)])
}

/**
 * Puts the main threads of this process and of `pids` on one core, where none interrupts another. A server then finds a
 * request on every connection each time that it runs. Their other threads stay free.
 * @param {number[]} pids
 * @returns {() => void} frees this process, whose children would inherit its place
 */
function pinLoops(pids) {
  const allowed = String(execFileSync('taskset', ['--cpu-list', '--pid', String(process.pid)])).split(': ')[1].trim()
  for (const pid of [process.pid, ...pids]) place(pid, String(allowed.split(/[,-]/).at(-1)), '--batch')
  return () => place(process.pid, allowed, '--other')
}

module.exports = { pinLoops }
