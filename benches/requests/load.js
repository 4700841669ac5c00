'use strict'

// Keeps a server on loopback saturated, for a bounded time. An HTTP client would cost more than the server does.

const net = require('node:net')

const CONNECTIONS = 32
const LONGEST_MS = 900_000

/** @param {{ port: number, request: string }} target each answer must arrive in one piece */
function saturate({ port, request }) {
  for (let count = 0; count < CONNECTIONS; count++) {
    const socket = net.connect({ host: '127.0.0.1', port, noDelay: true }, () => socket.write(request))
    socket.on('error', () => process.exit()).on('data', (answer) => {
      if (answer.toString('latin1', 9, 12) !== '200') throw new Error(`The server answered ${answer}`)
      socket.write(request)
    })
  }
  setTimeout(() => process.exit(), LONGEST_MS)
}

module.exports = { saturate }
