'use strict'

// Follows each request of Node's HTTP servers from its headers to the end of its response.

const diagnosticsChannel = require('node:diagnostics_channel')
const { createCarriers } = require('./carriers')
const { watchFrameworks } = require('./frameworks')
const { guarded } = require('./guarded')
const { activeSpan, isTracing } = require('./ids')

/** @typedef {import('./requests').Request} Request */
/** @typedef {import('node:events').EventEmitter} Emitter */
/**
 * @typedef {object} Exchange What Node publishes about an HTTP/1 request.
 * @property {import('node:http').IncomingMessage} request
 * @property {import('node:http').ServerResponse} response
 * @property {import('node:net').Socket} socket
 * @property {object} server
 */

/**
 * @param {ReturnType<typeof import('./requests').createRequests>} requests
 * @param {Pick<import('./context').Context, 'begin' | 'enter'>} context says whose the rest of this task is
 * @returns {() => void} undoes it
 */
function watchServers (requests, { begin, enter }) {
  const carriers = createCarriers(end)
  /** @type {WeakSet<object>} */
  const knownServers = new WeakSet()
  /** @type {Set<WeakRef<Emitter>>} */
  const http2Servers = new Set()

  const frameworks = watchFrameworks((message) => {
    if (message.httpVersionMajor === 2) return carriers.openOn(message.stream)?.[0]
    return carriers.openOn(message.socket)?.find((request) => request.message === message)
  }, requests.now)

  /** @type {(request: Request, failed: boolean) => void} */
  function end (request, failed) {
    if (!requests.end(request, failed)) frameworks.lookAgainSoon(request.startedAt)
  }

  /**
   * A body arrives in later tasks, and is parsed at its end.
   * @param {Request} request
   */
  function enterAgainAfterBody (request) {
    request.message.prependListener('end', guarded(() => { if (request.isOpen) enter(request.token) }))
  }

  /** @param {any} server */
  function meet (server) {
    if (!server || knownServers.has(server)) return
    knownServers.add(server)
    frameworks.look()
    if (typeof server.updateSettings !== 'function') return
    for (const each of http2Servers) if (!each.deref()) http2Servers.delete(each)
    http2Servers.add(new WeakRef(server))
    // Node 18 and 20 publish no streams, and later versions do so a tick before the handler runs.
    server.prependListener('stream', onStream)
  }

  /** @type {(socket: Emitter, server: object) => Request[]} */
  function onFirstRequest (socket, server) {
    meet(server)
    return carriers.watch(socket, hasLostItsClient)
  }

  /** @param {Exchange} exchange */
  function onRequest ({ request: message, response, socket, server }) {
    const { headers } = message
    const open = carriers.openOn(socket) ?? onFirstRequest(socket, server)
    const request = requests.beginServing(message, message.method ?? '', headers)
    request.startedAt = begin(request.token)
    open.push(request)
    if (headers['content-length'] !== undefined || headers['transfer-encoding'] !== undefined) enterAgainAfterBody(request)
    if (!isTracing()) return
    request.inheritedSpan = activeSpan()
    // It comes from within end(), unless the response waits behind another, whose span would then be active.
    if (open.length === 1) response.on('prefinish', guarded(() => request.noteSpan()))
  }

  /** @param {Exchange} exchange */
  function onResponse ({ request: message, response, socket }) {
    const open = carriers.openOn(socket)
    // It may have begun before monitoring did.
    if (!open || open[0]?.message !== message) return
    end(/** @type {Request} */ (open.shift()), response.statusCode >= 500 || socket.destroyed === true)
  }

  const onStream = guarded((/** @type {import('node:http2').ServerHttp2Stream} */ stream, /** @type {any} */ headers) => {
    if (stream.destroyed) return
    const request = requests.beginServing(stream, headers[':method'], headers)
    enter(request.token)
    request.startedAt = requests.now()
    carriers.watch(stream, streamHasFailed).push(request)
    if (!stream.endAfterHeaders) enterAgainAfterBody(request)
    if (isTracing()) request.inheritedSpan = activeSpan()
  })

  /** @type {[string, (message: any) => void][]} */
  const subscriptions = [
    ['http.server.request.start', guarded(onRequest)],
    ['http.server.response.finish', guarded(onResponse)],
    ['net.server.socket', guarded((/** @type {any} */ { socket }) => { if (socket.server?.updateSettings) meet(socket.server) })],
    ['http2.server.stream.start', guarded((/** @type {any} */ { stream }) => meet(stream.session?.server))],
  ]
  for (const [name, subscriber] of subscriptions) diagnosticsChannel.subscribe(name, subscriber)

  return () => {
    for (const [name, subscriber] of subscriptions) diagnosticsChannel.unsubscribe(name, subscriber)
    for (const server of http2Servers) server.deref()?.off('stream', onStream)
    carriers.stop()
    frameworks.stop()
  }
}

const hasLostItsClient = () => true

/** @param {import('node:http2').ServerHttp2Stream} stream */
function streamHasFailed ({ aborted, sentHeaders }) {
  return aborted || !sentHeaders || Number(sentHeaders[':status']) >= 500
}

module.exports = { watchServers }
