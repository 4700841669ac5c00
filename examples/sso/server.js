'use strict'

const http = require('node:http')
const { parseArgs } = require('node:util')
const loopscope = require('loopscope')
const prometheus = require('loopscope/prometheus')
const { pino } = require('pino')
const { sendJson } = require('./protocol')
const { createRouter } = require('./router')
const { loadStyle } = require('./styles')

const SHUTDOWN_GRACE_MS = 1000

const { values: flags } = parseArgs({
  options: {
    style: { type: 'string', default: 'callbacks' },
    port: { type: 'string', default: '0' },
    'version-label': { type: 'string' },
    loopscope: { type: 'string', default: '{}' },
  },
})

const logger = pino({ level: process.env.LOG_LEVEL ?? 'info' })
const handlers = loadStyle(flags.style, logger)

const options = JSON.parse(flags.loopscope)
const labels = { service: 'sso', version: flags['version-label'] ?? flags.style, ...options.labels }
loopscope.start({ logger, ...options, labels })

const server = http.createServer(
  createRouter({
    'POST /login': handlers.login,
    'GET /check': handlers.check,
    'GET /groups': handlers.groups,
    'GET /loopscope': (_request, response) => sendJson(response, 200, loopscope.metrics()),
    'GET /metrics': (_request, response) => {
      response.writeHead(200, { 'content-type': prometheus.contentType }).end(prometheus.text())
    },
  }),
)

server.listen(Number(flags.port), '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  logger.info({ port, style: flags.style }, 'listening')
  // Sending fails if the parent went while this process was still loading.
  process.send?.({ port }, (/** @type {Error | null} */ error) => error && shutDown())
})

// Lets the loop run dry instead of calling process.exit(), so that requests finish and logs are flushed.
function shutDown() {
  if (!server.listening) return
  logger.info('shutting down')
  server.close()
  server.closeIdleConnections()
  setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS).unref()
  if (process.connected) process.disconnect()
}

process.on('SIGTERM', shutDown)
process.on('SIGINT', shutDown)
process.on('disconnect', shutDown)
