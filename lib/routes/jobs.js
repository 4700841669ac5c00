'use strict'

// Counts a function as a request, until it returns, throws or its promise settles.

const { guarded } = require('./guarded')
const { activeSpan } = require('./ids')
const { JOB_DONE, JOB_FAILED, UNCOUNTED } = require('./outcomes')
const { nextToken } = require('./requests')
const { whenSettled } = require('./settlement')

/** A promise may never settle. Beyond this many, a job is counted when it ends, but not listed as open. */
const MOST_OPEN_JOBS = 10_000

/** @typedef {{ token: number, route: number, span: import('./ids').Span | undefined, beganAt: number }} Job */

const spanNow = guarded(activeSpan)

/**
 * @param {import('../native').Native} native
 * @param {import('./calls').Calls} calls
 * @param {ReturnType<typeof import('./requests').createRequests>} requests
 * @param {import('./context').Context} context
 */
function createJobs (native, calls, requests, context) {
  let openJobs = 0
  let isStopped = false

  /** @param {Job} job */
  function list ({ token, route, span, beganAt }) {
    const request = requests.open(token)
    request.route = route
    request.isNamed = true
    request.span = span
    calls.beginJob(request.slot, token, route, beganAt)
    openJobs++
    return request
  }

  const end = guarded((/** @type {Job} */ job, /** @type {number} */ outcome) => {
    if (isStopped) return
    const request = job.beganAt === 0 ? requests.get(job.token) : list(job)
    if (!request) return
    openJobs--
    requests.end(request, outcome)
  })

  const endOnceSettled = guarded((/** @type {Job} */ job, /** @type {unknown} */ result) => {
    if (!whenSettled(native, result, (failed) => { end(job, failed ? JOB_FAILED : JOB_DONE) })) end(job, UNCOUNTED)
  })

  return {
    /** @type {<T>(route: number, work: () => T) => T} */
    run (route, work) {
      const job = { token: nextToken(), route, span: spanNow(), beganAt: openJobs < MOST_OPEN_JOBS ? 0 : calls.now() }
      if (job.beganAt === 0) list(job)
      let result
      try {
        // AsyncLocalStorage would call it with null as `this`.
        result = context.run(job.token, () => work())
      } catch (error) {
        end(job, JOB_FAILED)
        throw error
      }
      endOnceSettled(job, result)
      return result
    },

    stop () {
      isStopped = true
    },
  }
}

module.exports = { createJobs }
