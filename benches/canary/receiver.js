'use strict'

// A real Prometheus that is given samples of the past by remote write.
// Backfilling from OpenMetrics would take gigabytes of text for a large fleet.

const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const os = require('node:os')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')

/** @typedef {{ labels: Record<string, string>, instants: number[], values: number[] }} Series instants in epoch milliseconds */

/** A tag and a length, a tag and a double, and a tag and an instant of this era. */
const SAMPLE_BYTES = 18

/** @param {number} value */
function varint(value) {
  const bytes = []
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) + 128)
  return Buffer.from([...bytes, value])
}

/** @type {(number: number, ...parts: Buffer[]) => Buffer} */
function field(number, ...parts) {
  return Buffer.concat([varint(number * 8 + 2), varint(parts.reduce((sum, { length }) => sum + length, 0)), ...parts])
}

/** @param {Series} series */
function encode({ labels, instants, values }) {
  const samples = Buffer.alloc(SAMPLE_BYTES * instants.length)
  instants.forEach((at, index) => {
    let offset = samples.writeUIntBE(0x121009, SAMPLE_BYTES * index, 3)
    offset = samples.writeUInt8(0x10, samples.writeDoubleLE(values[index], offset))
    for (; at >= 128; at = Math.floor(at / 128)) samples[offset++] = (at % 128) + 128
    samples[offset] = at
  })
  const named = Object.keys(labels).sort().map((name) => field(1, field(1, Buffer.from(name)), field(2, Buffer.from(labels[name]))))
  return field(1, ...named, samples)
}

/**
 * Snappy's format, with one literal and so no compression.
 * @param {Buffer} data
 */
function asSnappy(data) {
  const literal = Buffer.from([0xfc, 0, 0, 0, 0])
  literal.writeUInt32LE(data.length - 1, 1)
  return Buffer.concat([varint(data.length), literal, data])
}

/**
 * @param {string} url
 * @param {Series[]} series
 */
async function remoteWrite(url, series) {
  const headers = { 'content-type': 'application/x-protobuf', 'content-encoding': 'snappy' }
  const response = await fetch(`${url}/api/v1/write`, { method: 'POST', headers, body: asSnappy(Buffer.concat(series.map(encode))) })
  if (!response.ok) throw new Error(`Prometheus refused the samples: ${await response.text()}`)
}

async function freeAddress() {
  const server = net.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = /** @type {net.AddressInfo} */ (server.address())
  await once(server.close(), 'close')
  return `127.0.0.1:${port}`
}

/** @param {string[]} [flags] */
async function startReceiver(flags = []) {
  const [address, directory] = [await freeAddress(), fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-prometheus-'))]
  const own = ['--config.file=/dev/null', `--web.listen-address=${address}`, `--storage.tsdb.path=${directory}`, '--log.level=error']
  // The longer block lets one pod's whole hour follow another's.
  const receiving = ['--web.enable-remote-write-receiver', '--storage.tsdb.min-block-duration=12h']
  const child = spawn('prometheus', [...own, ...receiving, ...flags], { stdio: ['ignore', 'ignore', 'inherit'] })
  function stop() {
    child.kill('SIGKILL')
    fs.rmSync(directory, { recursive: true, force: true, maxRetries: 5 })
  }
  process.on('exit', stop)
  await once(child, 'spawn')

  const url = `http://${address}`
  while (!(await fetch(`${url}/-/ready`).then(({ ok }) => ok, () => false))) {
    if (child.exitCode !== null) throw new Error(`Prometheus ended with ${child.exitCode}`)
    await sleep(100)
  }
  return { url, stop, write: (/** @type {Series[]} */ series) => remoteWrite(url, series) }
}

module.exports = { startReceiver }
