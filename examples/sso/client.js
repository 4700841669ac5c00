'use strict'

const http = require('node:http')
const { text } = require('node:stream/consumers')
const { DEMO_USERS } = require('./demo-users')

const TIMEOUT_MS = 30_000

/**
 * One request to the service, on a connection of its own so that nothing is left open.
 * @param {number} port
 * @param {{ path: string, method?: string, headers?: Record<string, string>, body?: string }} options
 * @returns {Promise<{ status: number | undefined, headers: http.IncomingHttpHeaders, text: string }>}
 */
async function request(port, { body, ...options }) {
  const signal = AbortSignal.timeout(TIMEOUT_MS)
  /** @type {http.IncomingMessage} */
  const response = await new Promise((resolve, reject) => {
    const outgoing = http.request({ ...options, host: '127.0.0.1', port, agent: false, signal }, resolve)
    outgoing.on('error', reject).end(body)
  })
  return { status: response.statusCode, headers: response.headers, text: await text(response) }
}

/**
 * @param {number} port
 * @returns {Promise<string>} a token
 */
async function logIn(port, credentials = DEMO_USERS[0]) {
  const reply = await request(port, { method: 'POST', path: '/login', body: JSON.stringify(credentials) })
  if (reply.status !== 200) throw new Error(`login failed with status ${reply.status}`)
  return JSON.parse(reply.text).token
}

module.exports = { request, logIn }
