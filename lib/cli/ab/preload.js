'use strict'

// `loopscope ab` has Node load this into every process and thread of a side. It tells ab of the ports that the thread
// listens on, and answers from the loop, so that silence means a hang. threads.js is the other end.

const net = require('node:net')
const { FINISH, SOCKET_VARIABLE } = require('./protocol')
const { watchUnanswered } = require('./unanswered')

/** @param {(server: net.Server) => void} onListen */
function watchListen (onListen) {
  // Node's own channel for this is missing before 20.17.
  const { listen } = net.Server.prototype
  const seen = new WeakSet()
  net.Server.prototype.listen = function (/** @type {any[]} */ ...args) {
    if (!seen.has(this)) onListen(this)
    seen.add(this)
    return Reflect.apply(listen, this, args)
  }
}

/** @param {string} socketPath */
function reportTo (socketPath) {
  /** @type {import('./protocol').ThreadState} */
  const state = {
    pid: process.pid,
    // Loading `cluster` in a primary would fix its scheduling policy before the application can choose one.
    isClusterWorker: Boolean(process.send) && /** @type {any} */ (require('node:cluster')).isWorker,
    ports: [],
    connections: 0,
    unansweredMs: 0,
    isFinished: false,
  }
  const socket = net.connect(socketPath).setEncoding('utf8').unref()
  const longestUnansweredMs = watchUnanswered()
  function report () {
    state.unansweredMs = longestUnansweredMs()
    socket.write(`${JSON.stringify(state)}\n`)
  }

  socket.on('error', () => {}).on('data', (/** @type {string} */ requests) => {
    if (requests.includes(FINISH)) {
      require('../../../index').stop()
      state.isFinished = true
    }
    report()
  })
  // ab has done with this side, or was killed. A process that left the side's group must not live on.
  socket.on('end', () => process.kill(process.pid, 'SIGKILL'))

  watchListen((server) => {
    server.on('connection', () => state.connections++).on('listening', () => {
      const address = server.address()
      // Tools such as tsx listen on a pipe of their own.
      if (typeof address === 'string' || !address?.port) return
      state.ports.push(address.port)
      report()
      server.once('close', () => {
        state.ports.splice(state.ports.indexOf(address.port), 1)
        report()
      })
    })
  })
  report()
}

const socketPath = process.env[SOCKET_VARIABLE]
if (socketPath) reportTo(socketPath)
