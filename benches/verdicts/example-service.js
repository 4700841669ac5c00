'use strict'

// The example service, with two remote calls before each login, in the variant that the first argument names.

const http = require('node:http')
const { setTimeout: sleep } = require('node:timers/promises')
const async = require('async')
const { pino } = require('pino')
const { sendJson } = require('../../examples/sso/protocol')
const { createRouter } = require('../../examples/sso/router')
const { loadStyle } = require('../../examples/sso/styles')
const { blockSynchronously, everyNth, variant } = require('./faults')

const REMOTE_MS = 20
const STYLES = /** @type {Record<string, string>} */ ({ callbacks: 'callbacks', 'lost-yield': 'await' })
const handlers = loadStyle(STYLES[variant] ?? 'await-yield', pino({ level: 'silent' }))
const isDue = everyNth(variant === 'errors' ? 30 : 100)
const isUncached = everyNth(5)

/** @param {() => void} done */
function assessRisk (done) {
  if (variant === 'callbacks') async.parallel([1, 2].map(() => (next) => setTimeout(next, REMOTE_MS)), done)
  else if (variant === 'serialised') sleep(REMOTE_MS).then(() => sleep(REMOTE_MS)).then(done)
  else Promise.all([sleep(REMOTE_MS), sleep(REMOTE_MS)]).then(done)
}

const server = http.createServer(createRouter({
  'POST /login': (...exchange) => assessRisk(() => handlers.login(...exchange)),
  'GET /groups': handlers.groups,
  'GET /check': (request, response, url) => {
    if (variant === 'errors' && isDue()) return sendJson(response, 500, { error: 'server_error' })
    if (variant === 'statuses' && isDue()) return sendJson(response, 401, { error: 'invalid_token' })
    if (variant === 'tail' && isUncached()) return setTimeout(handlers.check, REMOTE_MS, request, response, url)
    if (variant === 'block' && isDue()) blockSynchronously()
    handlers.check(request, response, url)
  },
}))
server.listen(0, '127.0.0.1', () => process.send?.(server.address()))
