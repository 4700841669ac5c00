'use strict'

// Saturates a server on loopback for a number of requests. An HTTP client would cost more than the server does.

const net = require('node:net')

const CONNECTIONS = 32

/**
 * @param {{ port: number, request: string }} target each answer must arrive in one piece
 * @returns {(requests: number) => Promise<void>} for a multiple of 32
 */
function connectLoad({ port, request }) {
  const sockets = Array.from({ length: CONNECTIONS }, () => net.connect({ host: '127.0.0.1', port, noDelay: true }))
  /** @type {(socket: net.Socket, count: number) => Promise<void>} */
  const ask = (socket, count) => new Promise((resolve, reject) => {
    socket.removeAllListeners('data').removeAllListeners('error').on('error', reject).on('data', (answer) => {
      if (answer.toString('latin1', 9, 12) !== '200') reject(new Error(`The server answered ${answer}`))
      else if (--count > 0) socket.write(request)
      else resolve()
    }).write(request)
  })
  return async (requests) => void await Promise.all(sockets.map((socket) => ask(socket, requests / CONNECTIONS)))
}

module.exports = { CONNECTIONS, connectLoad }
