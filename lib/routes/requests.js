'use strict'

// The requests and jobs that are open, and what the binary is told about them.

const { patternOf } = require('./frameworks')
const { guarded } = require('./guarded')
const { activeSpan, mayHaveIds, requestIdOf, traceIdOf } = require('./ids')
const { TokenTable } = require('./token-table')

const LAST_TOKEN = 2 ** 23 - 1
/** A promise may never settle. Beyond this many, a job is still counted, but not described while it runs. */
const MOST_OPEN_JOBS = 10_000

/** Shared by all trackers, since work from before a restart can still carry its token. */
let lastToken = 0

/** An HTTP request, or a job. */
class Request {
  token = lastToken = lastToken % LAST_TOKEN + 1
  /** On the binary's clock. */
  startedAt = NaN
  isOpen = true
  /** @type {string | null} from `withRoute`, which outranks the router */
  name = null
  /** @type {import('./frameworks').Match | null} */
  match = null
  /** @type {import('./ids').Span | undefined} */
  span = undefined
  /** @type {import('./ids').Span | undefined} what a server inherits from the code that started it */
  inheritedSpan = undefined

  /**
   * @param {any} [message] Node's request, or its HTTP/2 stream
   * @param {string} [method]
   * @param {import('./ids').Headers} [headers]
   */
  constructor (message, method = '', headers) {
    this.message = message
    this.method = method
    this.headers = headers
  }

  /** For moments at which the code that runs is this request's. */
  noteSpan () {
    if (this.span) return
    const span = activeSpan()
    if (span !== this.inheritedSpan) this.span = span
  }
}

/**
 * @param {import('../native').Native} native
 * @param {ReturnType<typeof import('./names').createNames>} names
 */
function createRequests (native, names) {
  /** @type {TokenTable<Request>} */
  const served = new TokenTable()
  /** @type {TokenTable<Request>} */
  const jobs = new TokenTable()
  let isStopped = false
  const { now } = native

  const routeOf = guarded((/** @type {Request} */ request) => {
    if (request.name !== null) return names.ofName(request.name)
    const pattern = patternOf(request)
    return pattern === undefined ? undefined : names.ofPattern(request.method, pattern)
  })

  const describe = guarded((/** @type {Request} */ { token, span, headers }, /** @type {number | null} */ route) => {
    native.describeRequest(token, route, requestIdOf(headers), traceIdOf(span, headers))
  })

  return {
    now,

    /** @type {(message: object, method: string, headers: import('./ids').Headers) => Request} */
    beginServing (message, method, headers) {
      const request = new Request(message, method, headers)
      served.add(request)
      return request
    },

    /** @param {string} name */
    beginJob (name) {
      const job = new Request()
      job.name = name
      job.startedAt = now()
      if (jobs.size < MOST_OPEN_JOBS) jobs.add(job)
      return job
    },

    /** @param {number} token */
    served: (token) => served.get(token),

    /** @param {number} token */
    describe (token) {
      const request = served.get(token) ?? jobs.get(token)
      if (request) describe(request, routeOf(request) ?? null)
    },

    /**
     * Gives whether it had a route.
     * @type {(request: Request, failed: boolean) => boolean}
     */
    end (request, failed) {
      if (isStopped) return true
      const { token } = request
      request.isOpen = false
      if (!served.delete(request)) jobs.delete(request)
      const matched = routeOf(request)
      const route = matched ?? names.unmatched()
      // Without ids, a description would say no more than the end does.
      if (mayHaveIds(request.span, request.headers) && native.isRequestWanted(token)) describe(request, route)
      native.endRequest(token, route, failed ? 1 : 0, request.startedAt)
      return matched !== undefined
    },

    /**
     * For a job whose end cannot be seen. Its time on the loop still goes to its route.
     * @param {Request} job
     */
    leaveUncounted (job) {
      job.isOpen = false
      if (jobs.delete(job)) describe(job, routeOf(job) ?? null)
    },

    stop () {
      isStopped = true
      for (const request of served.takeAll()) request.isOpen = false
      jobs.takeAll()
    },
  }
}

module.exports = { Request, createRequests }
