'use strict'

// Serves the scrape, the recent past and the profile on a server of the application's own.

const { clearTimeout, setTimeout } = require('node:timers')
const { fields, windowMs } = require('../config/checks')
const { format } = require('../monitor/builders')
const monitor = require('../monitor/instance')
const { contentType, text } = require('./prometheus/text')

/**
 * @typedef {import('node:http').ServerResponse} Response
 * @typedef {{ windowMs?: number, format?: import('../../index').ProfileFormat }} Parameters
 */

/** Each holds its bytes until the client has them. */
const MOST_AT_ONCE = 4
const PATIENCE_MS = 30_000
/** Apart from the application's routes, which may have the same paths. */
const ROUTE = '(loopscope)'
const PLAIN = 'text/plain; charset=utf-8'
const PROFILE_TYPES = { pprof: 'application/octet-stream', cpuprofile: 'application/json', folded: PLAIN }

/** @type {(value: unknown, name: string) => number} */
const windowInQuery = (value, name) => windowMs(/^\d+$/.test(String(value)) ? Number(value) : value, name)

/** @type {(response: Response, status: number, type: string, body: string | Buffer, headers?: object) => void} */
function send (response, status, type, body, headers = {}) {
  // A framework's timeout may have answered meanwhile.
  if (response.headersSent) return
  const length = Buffer.byteLength(body)
  response.writeHead(status, { 'content-type': type, 'content-length': length, 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', ...headers })
  response.end(body)
}

/** @type {(response: Response, status: number, message: string, headers?: object) => void} */
const refuse = (response, status, message, headers) => send(response, status, PLAIN, `${message}\n`, headers)

/**
 * Settles once the response is out or its client has gone. One that reads too slowly is cut off.
 * @param {Response} response
 */
function whenClosed (response) {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(response.destroy()), PATIENCE_MS).unref()
    response.once('close', () => resolve(clearTimeout(timer)))
  })
}

let underWay = 0

/** @type {(response: Response, type: string, build: () => Promise<Buffer>) => Promise<void>} */
async function sendBuilt (response, type, build) {
  // Its client left during earlier middleware, so no event is to come.
  if (response.destroyed || /** @type {any} */ (response).stream?.destroyed) return
  if (underWay >= MOST_AT_ONCE) return refuse(response, 429, `loopscope: ${MOST_AT_ONCE} such requests are under way`, { 'retry-after': 1 })
  underWay++
  try {
    const [closed, body] = [whenClosed(response), await build()]
    const absence = body.length === 0 && whyNoBytes()
    if (absence) refuse(response, 503, absence)
    else send(response, 200, type, body)
    await closed
  } finally {
    underWay--
  }
}

/** Null if there merely were no samples. */
function whyNoBytes () {
  const { hotspots, reason } = monitor.metrics()
  return hotspots ? null : reason ?? "loopscope: monitoring is off, or its detail is 'phases'"
}

/** @type {Map<string, { checks: Record<string, (value: unknown, name: string) => unknown>, answer(response: Response, parameters: Parameters): unknown }>} */
const PATHS = new Map()
  .set('/metrics', { checks: {}, answer: sendMetrics })
  .set('/recording', { checks: { windowMs: windowInQuery }, answer: sendRecording })
  .set('/profile', { checks: { windowMs: windowInQuery, format }, answer: sendProfile })

/** @param {Response} response */
function sendMetrics (response) {
  send(response, 200, contentType, text())
}

/** @type {(response: Response, parameters: Parameters) => Promise<void>} */
function sendRecording (response, parameters) {
  return sendBuilt(response, 'application/x-ndjson', () => monitor.dump(parameters))
}

/** @type {(response: Response, parameters: Parameters) => Promise<void>} */
function sendProfile (response, parameters) {
  return sendBuilt(response, PROFILE_TYPES[parameters.format ?? 'pprof'], () => monitor.profile(parameters))
}

/** @type {(request: import('node:http').IncomingMessage, response: Response, next?: () => void) => void} */
function handle (request, response, next) {
  const [path, query] = (request.url ?? '').split(/\?(.*)/s)
  const served = PATHS.get(path)
  if (!served) return next ? next() : refuse(response, 404, `loopscope: the paths are ${[...PATHS.keys()].join(', ')}`)
  monitor.withRoute(ROUTE, () => {})
  if (request.method !== 'GET' && request.method !== 'HEAD') return refuse(response, 405, 'loopscope: use GET', { allow: 'GET, HEAD' })
  /** @type {Parameters} */
  let parameters
  try {
    parameters = fields(Object.fromEntries(new URLSearchParams(query)), 'parameters', served.checks, '')
  } catch (error) {
    return refuse(response, 400, /** @type {Error} */ (error).message)
  }
  const answer = async () => served.answer(response, parameters)
  answer().catch((error) => refuse(response, 500, String(error.message))).catch(() => response.destroy())
}

/** @type {typeof import('../../http').handler} */
const handler = () => handle

module.exports = { handler }
