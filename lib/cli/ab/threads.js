'use strict'

// The live Node threads of one run, as preload.js reports them.

const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const os = require('node:os')
const path = require('node:path')
const readline = require('node:readline')
const { quoted } = require('../permissions')
const { FINISH, PING, SOCKET_VARIABLE } = require('./protocol')

/** @typedef {import('./protocol').ThreadState & { missedPings: number }} Thread */
/** @typedef {Awaited<ReturnType<typeof watchThreads>>} Threads */

const PING_INTERVAL_MS = 1000
/** Silence is counted in pings, so that a pause of ab itself is not taken for a hang of the side. */
const HANG_AFTER_PINGS = 10
const HANG_AFTER_MS = HANG_AFTER_PINGS * PING_INTERVAL_MS

async function watchThreads () {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-'))
  const socketPath = path.join(directory, 'ab')
  /** @type {Set<net.Socket>} */
  const sockets = new Set()
  /** @type {Map<net.Socket, Thread>} */
  const threads = new Map()
  let connections = 0

  const server = net.createServer((socket) => {
    sockets.add(socket)
    socket.on('error', () => {}).on('close', () => {
      sockets.delete(socket)
      threads.delete(socket)
    })
    readline.createInterface({ input: socket }).on('error', () => {}).on('line', (line) => {
      // A thread that is killed as it writes leaves half a line.
      if (!line.endsWith('}')) return
      const state = JSON.parse(line)
      connections += state.connections - (threads.get(socket)?.connections ?? 0)
      threads.set(socket, { ...state, missedPings: 0 })
    })
  })
  await once(server.listen(socketPath), 'listening')

  // Only servers are asked. Other threads may wait for work without a turn of their loop, as Piscina's do.
  const pinging = setInterval(() => {
    for (const [socket, thread] of threads) {
      if (thread.ports.length === 0) continue
      thread.missedPings++
      socket.write(PING)
    }
  }, PING_INTERVAL_MS)

  const all = () => [...threads.values()]
  return {
    all,
    ports: () => [...new Set(all().flatMap((thread) => thread.ports))],
    connections: () => connections,
    unansweredMs: () => Math.max(0, ...all().map((thread) => thread.unansweredMs)),
    isHung: () => all().some((thread) => thread.missedPings > HANG_AFTER_PINGS),
    finishRecordings: () => sockets.forEach((socket) => socket.write(FINISH)),
    /** An entry that is in the environment of this run's processes, and of no other. */
    marker: `${SOCKET_VARIABLE}=${socketPath}`,

    /** @type {(env: NodeJS.ProcessEnv) => NodeJS.ProcessEnv} */
    withPreload: (env) => ({
      ...env,
      NODE_OPTIONS: `${env.NODE_OPTIONS} --require ${quoted(require.resolve('./preload'))}`,
      [SOCKET_VARIABLE]: socketPath,
    }),

    close () {
      clearInterval(pinging)
      server.close()
      for (const socket of sockets) socket.destroy()
      fs.rmSync(directory, { recursive: true, force: true })
    },
  }
}

module.exports = { HANG_AFTER_MS, watchThreads }
