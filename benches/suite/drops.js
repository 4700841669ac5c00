'use strict'

// Whether the side thread keeps up with the fastest loops. From idle is hardest: it polls least often then.

const { once } = require('node:events')
const net = require('node:net')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { startMonitoring, temporaryDirectory } = require('../support/monitoring')
const { whole } = require('../support/report')
const { immediates, inBatches } = require('../support/workloads')

/** @typedef {import('../support/paired').Workload} Workload */

const TARGET_RATE = 500_000
/** Three phases, the busy time and a task. */
const SAMPLES_OF_AN_ITERATION = 5
// Long enough for the side thread to back off, and for metrics() to catch up.
const IDLE_MS = 1200
const BURST_MS = 200

/** A machine that cannot turn its loop fast enough can still send as many samples, with many tasks in each turn. */
const listsOfImmediates = inBatches(1000, (count) => new Promise((resolve) => {
  for (let index = 1; index < count; index++) setImmediate(() => {})
  setImmediate(resolve)
}))

/** @returns {Promise<Workload>} one read and one write in every iteration */
async function socketRelay() {
  const address = path.join(temporaryDirectory(), 'relay.sock')
  const byte = Buffer.alloc(1)
  let left = 0
  let finish = () => {}
  function callback() {
    if (--left > 0) writer.write(byte)
    else finish()
    return true
  }

  const server = net.createServer().listen(address)
  // `onread` bypasses the stream, which would slow the loop.
  net.connect({ path: address, onread: { buffer: Buffer.alloc(64), callback } })
  const [writer] = /** @type {net.Socket[]} */ (await once(server, 'connection'))
  server.close()

  return inBatches(1000, (hops) => new Promise((resolve) => {
    left = hops
    finish = () => resolve(undefined)
    writer.write(byte)
  }))
}

/**
 * @param {string} name
 * @param {Workload} workload
 * @param {{ bursts: number, burstMs: number }} shape
 * @returns {Promise<import('../support/report').Row>}
 */
async function countDrops(name, workload, { bursts, burstMs }) {
  const reader = startMonitoring().reader()
  let busyMs = 0
  for (let burst = 0; burst < bursts; burst++) {
    await sleep(IDLE_MS)
    const start = performance.now()
    await workload(burstMs)
    busyMs += performance.now() - start
  }
  await sleep(BURST_MS)
  const { dropped, iterations, tasks } = reader.metrics()
  const rate = (iterations * 1000) / busyMs
  const samples = ((iterations * (SAMPLES_OF_AN_ITERATION - 1) + Number(tasks?.count)) * 1000) / busyMs
  const proven = dropped > 0 || samples >= TARGET_RATE * SAMPLES_OF_AN_ITERATION
  return {
    measure: `Samples dropped, ${name}`,
    ours: `${whole(dropped)} at ${whole(rate)} iterations/s, ${whole(samples)} samples/s`,
    target: `none at ${whole(TARGET_RATE)}/s, or as many samples${proven ? '' : ' (rate not reached)'}`,
    met: proven ? dropped === 0 : undefined,
  }
}

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const rows = []
  for (const [name, workload] of Object.entries({ immediates, 'lists of immediates': listsOfImmediates, 'socket I/O': await socketRelay() })) {
    rows.push(
      await countDrops(`${name}, sustained`, workload, { bursts: 1, burstMs: quick ? BURST_MS : 3000 }),
      await countDrops(`${name}, bursts from idle`, workload, { bursts: quick ? 1 : 3, burstMs: BURST_MS }),
    )
  }
  return rows
}

module.exports = { run }
