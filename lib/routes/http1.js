'use strict'

// Follows an HTTP/1 request from its headers to the end of its response.
//
// Express gives each request and response a hidden class of its own, so each property that is read there misses V8's
// caches. Hence this file reads as few as it can, and those with `Reflect.get`, which has no cache to miss.
// Elsewhere a plain read is the faster.

const { adopt, listenBeyondLimit } = require('./carriers')
const { guarded, report } = require('./guarded')
const { watchHeads } = require('./heads')
const { activeSpan, isTracing } = require('./ids')
const { ABANDONED, AT_HEAD, NO_STATUS, SWITCHING_PROTOCOLS, UNCOUNTED } = require('./outcomes')

/** @typedef {import('./requests').Request} Request */
/**
 * @typedef {object} Exchange What Node publishes about a request.
 * @property {import('node:http').IncomingMessage} request
 * @property {import('node:http').ServerResponse} response
 * @property {import('node:net').Socket} socket
 * @property {import('node:http').Server} server
 */

const { get } = Reflect

const EVENT_STREAM = /^content-type: *text\/event-stream/im
const CONTENT_LENGTH = /^content-length: *(\d+)/im
const STATUS_AT = 'HTTP/1.1 '.length

/**
 * From the text that was sent, since `statusCode` can be assigned afterwards.
 * @param {string} head
 */
function outcomeOfHead (head) {
  const status = head.charCodeAt(STATUS_AT) * 100 + head.charCodeAt(STATUS_AT + 1) * 10 + head.charCodeAt(STATUS_AT + 2) - 111 * 0x30
  return status === SWITCHING_PROTOCOLS || (head.includes('event-stream') && EVENT_STREAM.test(head)) ? status | AT_HEAD : status
}

/**
 * Its outcome so far. A handler that accepts a WebSocket writes to the socket, and reads it beside Node.
 * @param {Request} request
 */
function outcomeOf ({ message, response, carrier: socket }) {
  if (response._header) return outcomeOfHead(response._header)
  const isUpgraded = message.headers.upgrade !== undefined && socket.listenerCount('data') > 1 && socket.bytesWritten > 0
  return isUpgraded ? SWITCHING_PROTOCOLS | AT_HEAD : NO_STATUS
}

/**
 * Reading the head makes V8 join its pieces, which costs as much as all the rest of tracking. So it is read only for
 * what may be a stream, or where the status is in doubt.
 * @param {Request} request
 */
function outcomeOfFinished (request) {
  const { status, response, message, owner } = request
  const isPlain = status >= 200 && (owner === message
    ? get(response, 'statusCode') === status && !get(response, 'chunkedEncoding')
    : response.statusCode === status && !response.chunkedEncoding)
  return isPlain ? status : outcomeOf(request)
}

/**
 * A client may leave as soon as it has every byte, before the application has called `end()`.
 * @param {Request} request
 */
function outcomeOfClosed (request) {
  const [outcome, { response, carrier: socket }] = [outcomeOf(request), request]
  if (outcome === NO_STATUS || outcome & AT_HEAD) return outcome
  const sent = socket._bytesDispatched - request.bytesBefore
  if (sent === 0 || response.socket !== socket || !response._headerSent) return NO_STATUS
  const whole = response._header.length + Number(CONTENT_LENGTH.exec(response._header)?.[1])
  return sent >= whole && !socket.errored ? outcome : outcome | ABANDONED
}

/**
 * @param {import('./calls').Calls} calls
 * @param {ReturnType<typeof import('./requests').createRequests>} requests
 * @param {import('./context').Context} context
 * @param {import('./servers').Servers} servers
 */
function createHttp1 (calls, requests, context, servers) {
  /** @type {object | null} a response between its end and the `close` that follows in the next tick */
  let finished = null
  /** @type {(() => void) | null} */
  let unwatchHeads = null
  /** As of the latest new connection. */
  let isTraced = false

  /** @type {(message: any) => Request | null} */
  function requestOf (message) {
    const newest = requests.newest()
    return newest.message === message ? newest : requests.on(get(message, 'socket'), message)
  }

  /**
   * A pipelined response has no socket before its turn.
   * @param {object} response
   */
  function requestAnsweredBy (response) {
    const message = get(response, 'req')
    return message ? requests.on(get(response, 'socket') ?? message.socket, message) : null
  }

  /** @type {import('./requests').Protocol} */
  const protocol = {
    hasHead: ({ response }) => Boolean(response._header),
    isAnswered: ({ response }) => response.writableEnded,
    review (request) {
      const socket = request.carrier
      if (socket.destroyed) return endAllFrom(request)
      // It was sent to another process.
      if (socket._handle === null) return requests.end(request, UNCOUNTED)
      const outcome = outcomeOf(request)
      if (outcome & AT_HEAD) requests.end(request, outcome)
    },
  }

  /**
   * A pipelined response that still waits for its turn has no event of its own when the client leaves.
   * @param {Request | null} request
   */
  function endAllFrom (request) {
    while (request) {
      const later = requests.behind(request)
      requests.end(request, outcomeOfClosed(request))
      request = later
    }
  }

  /**
   * No channel tells that a client has left.
   * @this {any} the response, which loses its socket when it finishes
   */
  function onClose () {
    try {
      const socket = this === finished ? null : get(this, 'socket')
      finished = null
      if (socket?.destroyed) endAllFrom(requests.on(socket, this.req))
    } catch (error) {
      report(error)
    }
  }

  /**
   * A body arrives in later tasks, and is parsed at its end.
   * @this {object}
   */
  function onBodyEnd () {
    try {
      const request = requestOf(this)
      if (request !== null) context.enter(request.token)
    } catch (error) {
      report(error)
    }
  }

  /** @param {any} response */
  function onHead (response) {
    try {
      const newest = requests.newest()
      const request = newest.response === response ? newest : requestAnsweredBy(response)
      if (request === null || (request.status !== NO_STATUS && response._header)) return
      const isWanted = calls.answer(request.slot)
      request.status = request.owner === request.message ? get(response, 'statusCode') : response.statusCode
      request.bytesBefore = request.carrier._bytesDispatched
      if (request.isTraced) requests.noteSpan(request)
      if (isWanted) requests.describe(request.token)
    } catch (error) {
      report(error)
    }
  }

  /** OpenTelemetry makes a request's span active around this event. */
  const onTracedRequest = guarded((/** @type {object} */ message) => {
    const request = requestOf(message)
    if (request !== null) requests.noteSpan(request)
  })

  /** @type {(server: Exchange['server'], response: object) => void} */
  function onConnection (server, response) {
    servers.meet(server)
    unwatchHeads ??= watchHeads(response, onHead)
    isTraced = isTracing()
  }

  /** @type {(request: Request, server: Exchange['server']) => void} */
  function beginTrace (request, server) {
    request.isTraced = true
    request.inheritedSpan = activeSpan()
    if (server.listenerCount('request') > 0) servers.listen(server, 'request', onTracedRequest)
  }

  return {
    requestOf,

    /** @param {Exchange} exchange */
    onRequest ({ request: message, response, socket, server }) {
      try {
        calls.count()
        const method = /** @type {string} */ (message.method)
        const isNewConnection = adopt(socket)
        // With no body to wait for, the parser goes on to announce the request's end.
        const request = requests.begin(protocol, method === 'GET')
        request.carrier = socket
        request.message = message
        request.response = response
        request.method = method
        if (isNewConnection || unwatchHeads === null) onConnection(server, response)
        listenBeyondLimit(response, 'close', onClose)
        if (method !== 'GET') listenBeyondLimit(message, 'end', onBodyEnd)
        if (isTraced) beginTrace(request, server)
      } catch (error) {
        report(error)
      }
    },

    /** @param {Exchange} exchange */
    onFinish ({ request: message, response, socket }) {
      try {
        const request = requests.on(socket, message)
        // It may have begun before monitoring did, or have ended with its head.
        if (request === null) return
        if (socket.destroyed || socket.errored) return endAllFrom(request)
        const later = requests.behind(request)
        finished = response
        requests.end(request, outcomeOfFinished(request))
        // Node closes the connection, and tells the responses that waited behind this one nothing.
        if (later !== null && /** @type {any} */ (response)._last) endAllFrom(later)
      } catch (error) {
        report(error)
      }
    },

    stop: () => unwatchHeads?.(),
  }
}

module.exports = { createHttp1 }
