'use strict'

// Runs inside a side. A lost callback hangs a request and leaves the loop calm, so no ping would show it.

const diagnosticsChannel = require('node:diagnostics_channel')
const { performance } = require('node:perf_hooks')

/** @typedef {{ response: import('node:http').ServerResponse, startedAt: number }} Exchange */

/** @returns {() => number} the longest wait of an HTTP/1 request that has no answer yet, or whose client gave up */
function watchUnanswered () {
  /** @type {Map<import('node:net').Socket, Exchange>} */
  const latest = new Map()
  let longestMs = 0

  /** @param {Exchange} [exchange] */
  function noteWait (exchange) {
    if (exchange && !exchange.response.headersSent) longestMs = Math.max(longestMs, performance.now() - exchange.startedAt)
  }

  diagnosticsChannel.subscribe('http.server.request.start', (/** @type {any} */ { socket, response }) => {
    if (!latest.has(socket)) {
      socket.once('close', () => {
        noteWait(latest.get(socket))
        latest.delete(socket)
      })
    }
    latest.set(socket, { response, startedAt: performance.now() })
  })

  return () => {
    for (const exchange of latest.values()) noteWait(exchange)
    return longestMs
  }
}

module.exports = { watchUnanswered }
