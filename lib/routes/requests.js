'use strict'

// The requests and jobs that are open, and what the binary is told about them. It keeps their instants.

const { attach, detach, requestOn } = require('./carriers')
const { guarded, report } = require('./guarded')
const { activeSpan, idsOf } = require('./ids')
const { UNMATCHED } = require('./names')
const { NO_STATUS } = require('./outcomes')
const { TokenTable } = require('./token-table')

const LAST_TOKEN = 2 ** 23 - 1
/** So many records are used again and again. Those of a burst are let go. */
const MOST_KEPT = 1024

/** Shared by all trackers, since work from before a restart can still carry its token. */
let lastToken = 0
const nextToken = () => (lastToken = lastToken % LAST_TOKEN + 1)

/**
 * @typedef {object} Protocol What differs between HTTP/1 and HTTP/2.
 * @property {(request: Request) => void} review ends a request whose end no event tells
 * @property {(request: Request) => boolean} hasHead
 * @property {(request: Request) => boolean} isAnswered the application has ended its response, though not all may be sent
 */

/** A record for an open request or job. Once that has ended it serves another, so nothing may hold on to it. */
class Request {
  /** 0 while the record is free. */
  token = 0
  route = UNMATCHED
  /** By `withRoute` or as a job, which outranks the router. */
  isNamed = false
  /** @type {Protocol | null} null for a job */
  protocol = null
  method = ''
  /** @type {any} Node's request, or its HTTP/2 stream */
  message = null
  /** @type {any} HTTP/1's */
  response = null
  /** What the socket had sent before that response. */
  bytesBefore = 0
  /** That response's, when its head was made. */
  status = NO_STATUS
  /** @type {import('./ids').Headers | null} HTTP/2's; those of HTTP/1 are built only once they are read */
  headers = null

  /** @type {any} its socket or stream */
  carrier = null
  /** @type {Request | null} this and the next belong to carriers.js */
  earlier = null
  /** @type {Request | null} */
  later = null

  /** @type {import('./frameworks').Framework | null} this and the next two belong to frameworks.js */
  framework = null
  /** @type {any} the framework's object for the request */
  owner = null
  /** @type {unknown} what `route` was worked out from */
  choice = undefined

  isTraced = false
  /** @type {import('./ids').Span | undefined} */
  span = undefined
  /** @type {import('./ids').Span | undefined} what a server inherits from the code that started it */
  inheritedSpan = undefined

  /** @param {number} slot its place in the binary's table */
  constructor (slot) {
    this.slot = slot
  }
}

/**
 * @param {import('../native').Native} native
 * @param {import('./calls').Calls} calls
 * @param {import('./context').Context} context
 * @param {(request: Request) => void} followRouter brings a request's `route` up to date
 */
function createRequests (native, calls, context, followRouter) {
  /** Most lookups are for this one, so it is filed only if it is still open when the next begins. */
  let newest = new Request(0)
  /** @type {(Request | undefined)[]} */
  const bySlot = [newest]
  /** @type {number[]} */
  const freeSlots = []
  /** @type {TokenTable<Request>} */
  const byToken = new TokenTable()
  let nextToReview = 0

  /** @param {number} token */
  function open (token) {
    if (newest.token !== 0) fileNewest()
    newest.token = token
    return newest
  }

  function fileNewest () {
    if (freeSlots.length === 0) makeRoom()
    if (newest.token === 0) return
    byToken.add(newest)
    if (newest.carrier !== null) attach(newest)
    const slot = /** @type {number} */ (freeSlots.pop())
    newest = bySlot[slot] ??= new Request(slot)
  }

  /** @param {Request} request */
  function unfile (request) {
    byToken.delete(request)
    if (request.carrier !== null) detach(request)
    if (request.slot >= MOST_KEPT) bySlot[request.slot] = undefined
    freeSlots.push(request.slot)
  }

  /** @param {number} token */
  const get = (token) => token !== 0 && newest.token === token ? newest : byToken.get(token)

  /** The side thread asks late and then ever more rarely, so this keeps those that end unseen from piling up. */
  function makeRoom () {
    for (let count = 0; count < 2; count++) review(bySlot[nextToReview++ % bySlot.length])
    if (freeSlots.length === 0) freeSlots.push(bySlot.push(undefined) - 1)
  }

  /** @param {Request} request */
  function release (request) {
    if (request !== newest) unfile(request)
    request.token = request.bytesBefore = 0
    request.route = UNMATCHED
    request.status = NO_STATUS
    request.isNamed = request.isTraced = false
    request.protocol = request.carrier = request.message = request.response = request.headers = request.framework = request.owner = null
    request.choice = request.span = request.inheritedSpan = undefined
  }

  /** @param {Request} request */
  function updateRoute (request) {
    try {
      if (!request.isNamed) followRouter(request)
    } catch (error) {
      report(error)
    }
  }

  const describe = guarded((/** @type {Request} */ { token, span, headers, message }, /** @type {number | null} */ route) => {
    const { requestId, traceId, isSampled } = idsOf(span, headers ?? message?.headers)
    native.describeRequest(token, route, requestId, traceId, isSampled)
  })

  const identify = guarded((/** @type {Request} */ { route, span, headers, message }, /** @type {number} */ duration) => {
    const { requestId, traceId } = idsOf(span, headers ?? message?.headers)
    if (requestId ?? traceId) native.identifySlowRequest(route, duration, requestId, traceId)
  })

  const review = guarded((/** @type {Request | undefined} */ request) => {
    request?.protocol?.review(request)
    if (!request?.token) return
    updateRoute(request)
    native.markReviewed(request.slot, request.protocol?.hasHead(request) ?? false)
  })

  return {
    open,
    get,
    /** Its record may be free by now. */
    newest: () => newest,

    /** @type {(carrier: object | null | undefined, message: object) => Request | null} */
    on: (carrier, message) => newest.message === message ? newest : requestOn(carrier, message),

    /** @type {(request: Request) => Request | null} the one that was pipelined behind it */
    behind: (request) => request === newest ? null : request.later ?? (newest.carrier === request.carrier ? newest : null),

    /**
     * The rest of this task is the new request's.
     * @param {Protocol} protocol
     * @param {boolean} isFollowedByCall Node is sure to call JavaScript again before it runs microtasks
     */
    begin (protocol, isFollowedByCall) {
      const request = open(nextToken())
      request.protocol = protocol
      context.begin(request.slot, request.token, isFollowedByCall)
      return request
    },

    /**
     * A shared connection's callback has the span of whichever request opened it.
     * @param {Request} request
     */
    noteSpan (request) {
      if (request.span || context.current() !== request.token) return
      const span = activeSpan()
      if (span !== request.inheritedSpan) request.span = span
    },

    /** @type {(request: Request, outcome: number) => void} */
    end (request, outcome) {
      updateRoute(request)
      if (calls.isWanted(request.token)) describe(request, request.route)
      const slowestDuration = calls.end(request.slot, request.route, outcome)
      if (slowestDuration >= 0) identify(request, slowestDuration)
      release(request)
    },

    /** @param {number} token */
    describe (token) {
      const request = get(token)
      if (!request) return
      updateRoute(request)
      describe(request, request.route === UNMATCHED ? null : request.route)
    },

    /** Looks at those that have been open for a while. */
    review () {
      for (const slot of native.requestsToReview()) review(bySlot[slot])
    },

    /** The binary goes on listing those that are open. */
    stop () {
      for (const request of bySlot) review(request)
      for (const request of bySlot) if (request?.token) release(request)
    },
  }
}

module.exports = { Request, createRequests, nextToken }
