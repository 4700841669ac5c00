'use strict'

// Tools for planting faults. This file runs inside the child process, and never loads loopscope itself.

const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')

const REPORT_FD = 3

/** Sends a value to the test. Synchronous, so it works from a blocked loop, a worker and 'exit'. */
function report(value) {
  const line = JSON.stringify({ value }, (key, item) => {
    // JSON would turn these into null, which is a legal figure.
    if (typeof item === 'number' && !Number.isFinite(item)) throw new RangeError(`${key} is ${item}`)
    return item
  })
  fs.writeFileSync(REPORT_FD, `${line}\n`)
}

/** Holds the thread, and returns for how long it really did: on a busy machine that is longer. */
function spin(ms) {
  const start = performance.now()
  let elapsed = 0
  while (elapsed < ms) elapsed = performance.now() - start
  return elapsed
}

/** Holds the thread until the process has used this much CPU, so that it is sampled on a busy machine too. */
function burn(ms) {
  const start = process.cpuUsage()
  while (process.cpuUsage(start).user < ms * 1000) spin(1)
}

function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms))
}

/** Waits until metrics(), which may be 100 ms behind, must have caught up. */
function settle() {
  return sleep(150)
}

/** Two connected loopback sockets. */
async function socketPair() {
  const server = net.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const client = net.connect(server.address().port, '127.0.0.1')
  const [[peer]] = await Promise.all([once(server, 'connection'), once(client, 'connect')])
  server.close()
  return [client, peer]
}

const schedulers = {
  timers: (callback) => setTimeout(callback, 1),
  // libuv defers a failed connect to its pending queue. From a timer, that is the very next phase.
  pending: (callback) => setTimeout(() => net.connect(path.resolve('absent.sock')).on('error', callback), 1),
  poll: (callback) => fs.stat('.', callback),
  check: (callback) => setImmediate(callback),
  close: async (callback) => {
    const [client, peer] = await socketPair()
    client.on('close', () => {
      peer.destroy()
      callback()
    })
    setImmediate(() => client.destroy())
  },
}

/** Runs work as a callback of the given phase. Code after an await would run as a microtask instead. */
function inPhase(phase, work) {
  return new Promise((resolve) => schedulers[phase](() => resolve(work())))
}

/** How many units make `work(units)` last about `ms` here, for calls that cannot watch the clock. */
function unitsFor(ms, trialUnits, work) {
  let fastest = Infinity
  for (let trial = 0; trial < 3; trial++) {
    const start = performance.now()
    work(trialUnits)
    fastest = Math.min(fastest, performance.now() - start)
  }
  return Math.ceil((trialUnits * ms) / fastest)
}

/** Starts a worker thread on a self-contained function, which is passed these same tools. */
function startWorker(main, options) {
  const { Worker } = require('node:worker_threads')
  const file = path.join(fs.mkdtempSync(path.resolve('worker-')), 'worker.js')
  fs.writeFileSync(file, `'use strict'\n;(${main})(require(${JSON.stringify(__filename)}))\n`)
  return new Worker(file, options)
}

module.exports = { report, spin, burn, sleep, settle, socketPair, inPhase, unitsFor, startWorker }
