'use strict'

// What a service that hosts loopscope does, for the survival tests. Like kit.js it runs inside the child
// process, whose threads find it at process.env.HOST_KIT when they are launched with WITH_HOST_KIT.

const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { text } = require('node:stream/consumers')
const { readFootprint } = require('../../benches/support/proc')
const { sleep } = require('./kit')

const WITH_HOST_KIT = { env: { HOST_KIT: __filename } }
const ON_LINUX = { skip: process.platform !== 'linux' && 'it reads /proc' }

/** Every option that owns a thread, a timer or a file, at a pace that a short test reaches. */
function turnOn(loopscope, options) {
  fs.mkdirSync('recordings', { recursive: true })
  loopscope.start({
    logger: () => {},
    logIntervalMs: 50,
    alerts: [{ name: 'busy', metric: 'busy.maxMs', above: 1, windowMs: 1000 }],
    record: 'recordings',
    recordIntervalMs: 100,
    hangOutput: path.resolve('hangs.log'),
    ...options,
  })
  loopscope.on('stall', () => {})
  loopscope.on('alert', () => {})
}

/** Serves `handle` on loopback. `get(route)` gives the status and the body. */
async function serve(handle) {
  const server = http.createServer((request, response) => response.end(String(handle(request.url))))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  server.unref()
  return async function get(route) {
    const [response] = await once(http.get({ host: '127.0.0.1', port, path: route, agent: false }), 'response')
    return `${response.statusCode} ${await text(response)}`
  }
}

/** The side thread opens files in /proc for a moment, so this is the reading with the fewest descriptors. */
function footprint() {
  const readings = [0, 2, 2].map((pauseMs) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs)
    return readFootprint(process.pid)
  })
  return readings.sort((a, b) => a.descriptors - b.descriptors)[0]
}

/** The footprint once it is back to `before`, or after two seconds: a writer thread is never joined. */
async function footprintBackTo(before) {
  for (let attempt = 0; attempt < 100; attempt++) {
    const { threads, descriptors } = footprint()
    if (threads <= before.threads && descriptors <= before.descriptors) break
    await sleep(20)
  }
  return footprint()
}

/** The messages of loopscope's process warnings, from now on. */
function gatherWarnings() {
  const messages = []
  process.on('warning', ({ name, message }) => name === 'LoopscopeWarning' && messages.push(message))
  return messages
}

module.exports = { WITH_HOST_KIT, ON_LINUX, turnOn, serve, footprint, footprintBackTo, gatherWarnings }
