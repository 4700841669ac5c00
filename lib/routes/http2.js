'use strict'

// Follows an HTTP/2 stream from its headers to the end of its response.

const { adopt, listenBeyondLimit } = require('./carriers')
const { guarded } = require('./guarded')
const { activeSpan, isTracing } = require('./ids')
const { ABANDONED, AT_HEAD, NO_STATUS } = require('./outcomes')
const { watchFirstAssignments } = require('./own-fields')

/** @typedef {import('./requests').Request} Request */
/** @typedef {import('node:http2').ServerHttp2Stream} Stream */

const EVENT_STREAM = /^text\/event-stream/i

/**
 * Its outcome so far. CONNECT is HTTP/2's upgrade.
 * @param {Request} request
 */
function outcomeOf ({ method, message: { sentHeaders, aborted, rstCode } }) {
  if (!sentHeaders) return NO_STATUS
  const status = Number(sentHeaders[':status'] ?? 200)
  const type = sentHeaders['content-type'] ?? sentHeaders['Content-Type']
  if (method === 'CONNECT' || (type !== undefined && EVENT_STREAM.test(type))) return status | AT_HEAD
  return aborted || rstCode ? status | ABANDONED : status
}

/**
 * @param {import('./calls').Calls} calls
 * @param {ReturnType<typeof import('./requests').createRequests>} requests
 * @param {import('./context').Context} context
 */
function createHttp2 (calls, requests, context) {
  /** @type {(() => void) | null} */
  let unwatchHeads = null

  /** @type {import('./requests').Protocol} */
  const protocol = {
    hasHead: ({ message }) => message.headersSent,
    isAnswered: ({ message }) => message.headersSent && message.writableEnded,
    review (request) {
      const outcome = outcomeOf(request)
      if (outcome & AT_HEAD) requests.end(request, outcome)
      // Node never destroys a stream that was reset without an error while it had data to send.
      else if (request.message.closed) requests.end(request, request.message.writableLength > 0 ? outcome | ABANDONED : outcome)
    },
  }

  /** @param {(request: Request) => void} action */
  function withRequest (action) {
    const act = guarded((/** @type {Stream} */ stream) => {
      const request = requests.on(stream, stream)
      if (request !== null) action(request)
    })
    /** @this {Stream} */
    return function () { act(this) }
  }

  const onClose = withRequest((request) => requests.end(request, outcomeOf(request)))
  const onBodyEnd = withRequest(({ token }) => context.enter(token))
  /** The stream stays open for as long as the client uploads. */
  const onFinish = withRequest((request) => { if (request.message.headersSent) requests.end(request, outcomeOf(request)) })
  const onHead = withRequest((request) => {
    const isWanted = calls.answer(request.slot)
    if (request.isTraced) requests.noteSpan(request)
    if (isWanted) requests.describe(request.token)
  })

  /**
   * The getter `sentHeaders` reads the property that `respond` assigns, and here is made to give that property's key.
   * @param {Stream} stream
   */
  function watchHeads (stream) {
    const key = /** @type {unknown} */ (Reflect.get(stream, 'sentHeaders', new Proxy({}, { get: (_, read) => read })))
    if (typeof key !== 'symbol' || key in stream) return () => {}
    return watchFirstAssignments(Object.getPrototypeOf(stream), key, (owner) => onHead.call(owner))
  }

  return {
    /** @type {(stream: Stream, headers: import('node:http2').IncomingHttpHeaders) => void} */
    onStream (stream, headers) {
      calls.count()
      if (stream.destroyed) return
      unwatchHeads ??= watchHeads(stream)
      adopt(stream)
      const request = requests.begin(protocol, false)
      request.carrier = request.message = stream
      request.headers = headers
      request.method = headers[':method'] ?? ''
      listenBeyondLimit(stream, 'close', onClose)
      listenBeyondLimit(stream, 'aborted', onClose)
      if (!stream.endAfterHeaders) stream.on('finish', onFinish).on('end', onBodyEnd)
      request.isTraced = isTracing()
      if (request.isTraced) request.inheritedSpan = activeSpan()
    },

    stop: () => unwatchHeads?.(),
  }
}

module.exports = { createHttp2 }
