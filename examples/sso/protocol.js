'use strict'

// What every style agrees on: the shape of requests, replies and refusals.

const MAX_BODY_BYTES = 4096

/**
 * @typedef {import('node:http').IncomingMessage} Request
 * @typedef {import('node:http').ServerResponse} Response
 * @typedef {(request: Request, response: Response, url: URL) => unknown} Handler
 * @typedef {{ login: Handler, check: Handler, groups: Handler }} Handlers
 * @typedef {{ username: string, password: string }} Credentials
 */

/**
 * @template T
 * @typedef {(error?: Error | null, value?: T) => void} Callback
 */

/** The client's mistake. Its message is a fixed code, so it is safe to send and to log. */
class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} code
   */
  constructor(status, code) {
    super(code)
    this.status = status
  }
}

/**
 * @param {Request} request
 * @param {Callback<Credentials>} callback
 */
function readCredentials(request, callback) {
  /** @type {Buffer[]} */
  const chunks = []
  let bytes = 0
  request.on('data', (chunk) => {
    bytes += chunk.length
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk)
  })
  request.once('error', () => callback(new Refusal(400, 'incomplete_body')))
  request.once('end', () => {
    if (bytes > MAX_BODY_BYTES) return callback(new Refusal(413, 'body_too_large'))
    let body
    try {
      body = JSON.parse(Buffer.concat(chunks).toString())
    } catch {
      // The parser's own message quotes the body, password included.
      return callback(new Refusal(400, 'invalid_json'))
    }
    if (typeof body?.username !== 'string' || typeof body.password !== 'string') {
      return callback(new Refusal(400, 'missing_credentials'))
    }
    callback(null, { username: body.username, password: body.password })
  })
}

/**
 * @param {Response} response
 * @param {number} status
 * @param {unknown} body
 */
function sendJson(response, status, body) {
  const text = JSON.stringify(body)
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(text),
    'cache-control': 'no-store',
  })
  response.end(text)
}

/**
 * @param {Response} response
 * @param {unknown} error
 * @param {import('pino').Logger} logger
 */
function sendError(response, error, logger) {
  if (error instanceof Refusal) {
    logger.debug({ status: error.status, code: error.message }, 'request refused')
    sendJson(response, error.status, { error: error.message })
  } else {
    logger.error({ err: error }, 'request failed')
    sendJson(response, 500, { error: 'internal_error' })
  }
}

module.exports = { Refusal, readCredentials, sendJson, sendError }
