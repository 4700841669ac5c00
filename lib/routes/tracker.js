'use strict'

// Counts requests while the monitor runs, and tracks their routes if the option `routes` is on.

const { executionAsyncId } = require('node:async_hooks')
const diagnosticsChannel = require('node:diagnostics_channel')
const { invalid, text } = require('../config/checks')
const { createContext } = require('./context')
const { guarded } = require('./guarded')
const { createNames } = require('./names')
const { createRequests } = require('./requests')
const { watchServers } = require('./servers')
const { whenSettled } = require('./settlement')

/** @typedef {import('../native').Native} Native */
/** @typedef {import('./requests').Request} Request */

const HTTP1_CHANNEL = 'http.server.request.start'
const HTTP2_CHANNEL = 'http2.server.stream.start'

const noteSpan = guarded((/** @type {Request} */ request) => request.noteSpan())

/**
 * @param {Native} native
 * @param {ReturnType<typeof createNames>} names
 * @param {true | 'async-hooks'} option
 */
function track (native, names, option) {
  const context = createContext(native, option)
  const requests = createRequests(native, names)
  // Without V8's hooks the context is empty before Node 24, but a handler is still known by its callback's id.
  const latest = { token: 0, asyncId: -1 }
  const currentToken = () => context.current() || (executionAsyncId() === latest.asyncId ? latest.token : 0)
  /** @param {number} token */
  function noteLatest (token) {
    latest.token = token
    latest.asyncId = executionAsyncId() || -1
    return token
  }
  const unwatchServers = watchServers(requests, {
    begin: (token) => context.begin(noteLatest(token)),
    enter: (token) => context.enter(noteLatest(token)),
  })
  const end = guarded(requests.end)
  const endOnceSettled = guarded((/** @type {Request} */ job, /** @type {unknown} */ result) => {
    if (!whenSettled(native, result, (failed) => { end(job, failed) })) requests.leaveUncounted(job)
  })

  /** @type {<T>(name: string, work: () => T) => T} */
  function runJob (name, work) {
    const job = requests.beginJob(name)
    noteSpan(job)
    let result
    try {
      // AsyncLocalStorage would call it with null as `this`.
      result = context.run(job.token, () => work())
    } catch (error) {
      end(job, true)
      throw error
    }
    endOnceSettled(job, result)
    return result
  }

  return {
    describe: requests.describe,

    /** @type {<T>(name: string, work: () => T) => T} */
    withRoute (name, work) {
      const request = requests.served(currentToken())
      if (!request) return runJob(name, work)
      request.name = name
      noteSpan(request)
      return work()
    },

    stop () {
      unwatchServers()
      requests.stop()
      context.stop()
    },
  }
}

/** @param {Native | null} native */
function createTracker (native) {
  const names = createNames((name) => native?.announceRoute(name))
  /** @type {ReturnType<typeof track> | null} */
  let tracking = null
  let settings = ''

  const count = () => native?.beginRequest(0)

  function stop () {
    tracking?.stop()
    tracking = null
    settings = ''
    for (const name of [HTTP1_CHANNEL, HTTP2_CHANNEL]) diagnosticsChannel.unsubscribe(name, count)
  }

  return {
    stop,

    /** @param {import('../config/options').Config} config */
    start ({ routes, detail }) {
      // A context is made for the hooks that are in place at the time.
      if (settings === `${routes} ${detail}`) return
      stop()
      settings = `${routes} ${detail}`
      if (native && routes) tracking = track(native, names, routes)
      // Tracking counts an HTTP/1 request in the call that begins it.
      else diagnosticsChannel.subscribe(HTTP1_CHANNEL, count)
      diagnosticsChannel.subscribe(HTTP2_CHANNEL, count)
    },

    /** @param {number} token */
    describe: (token) => tracking?.describe(token),

    /** @type {<T>(name: string, work: () => T) => T} */
    withRoute (name, work) {
      text(name, 'name')
      if (typeof work !== 'function') throw invalid(TypeError, 'work', 'a function', work)
      return tracking ? tracking.withRoute(name, work) : work()
    },
  }
}

module.exports = { createTracker }
