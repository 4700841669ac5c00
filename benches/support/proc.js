'use strict'

// A process's use of the machine, as Linux reports it.

const fs = require('node:fs')

/** @typedef {{ wallNs: number, processNs: number, loopNs: number }} Clocks */

/** @type {(directory: string) => number} */
const cpuNs = (directory) => parseInt(fs.readFileSync(`${directory}/schedstat`, 'latin1'))

/** @type {(directory: string, name: string) => number} */
function statusField(directory, name) {
  return Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(fs.readFileSync(`${directory}/status`, 'latin1'))?.[1])
}

/** @returns {Clocks} elapsed time, this process's CPU time and its main thread's */
function readClocks() {
  // A running thread's schedstat is as old as the last tick; asking for the process's usage refreshes it.
  const { user, system } = process.cpuUsage()
  const loopNs = cpuNs(`/proc/self/task/${process.pid}`)
  return { wallNs: performance.now() * 1e6, processNs: (user + system) * 1000, loopNs }
}

/**
 * A thread that went to sleep of its own accord has been woken as often.
 * @param {number} pid
 */
function readThreads(pid) {
  return fs.readdirSync(`/proc/${pid}/task`).map((id) => {
    const directory = `/proc/${pid}/task/${id}`
    const wakeUps = statusField(directory, 'voluntary_ctxt_switches')
    return { isLoop: Number(id) === pid, wakeUps, cpuNs: cpuNs(directory) }
  })
}

/** @param {number} pid */
function readCpuNs(pid) {
  return fs.readdirSync(`/proc/${pid}/task`).reduce((total, id) => total + cpuNs(`/proc/${pid}/task/${id}`), 0)
}

/** @param {number} pid */
function readFootprint(pid) {
  const directory = `/proc/${pid}`
  return {
    rssBytes: statusField(directory, 'VmRSS') * 1024,
    privateBytes: statusField(directory, 'RssAnon') * 1024,
    threads: statusField(directory, 'Threads'),
    descriptors: fs.readdirSync(`${directory}/fd`).length,
  }
}

/** The machine's CPU time so far, in ticks: what it used, and what its hypervisor withheld. */
function readMachineTime() {
  const [user, nice, system, , , irq, softirq, stolen] = fs.readFileSync('/proc/stat', 'latin1').split(/\s+/).slice(1).map(Number)
  return { used: user + nice + system + irq + softirq, stolen }
}

module.exports = { readMachineTime, readClocks, readThreads, readCpuNs, readFootprint }
