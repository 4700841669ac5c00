'use strict'

// Counts requests while the monitor runs, and tracks their routes if the option `routes` is on.

const diagnosticsChannel = require('node:diagnostics_channel')
const { invalid, text } = require('../config/checks')
const { createCalls } = require('./calls')
const { createContext } = require('./context')
const { guarded } = require('./guarded')
const { createJobs } = require('./jobs')
const { createNames } = require('./names')
const { watchServers } = require('./servers')

/** @typedef {import('../native').Native} Native */
/** @typedef {import('./calls').Calls} Calls */

const COUNTED_CHANNELS = ['http.server.request.start', 'http2.server.stream.start']

/** @param {Calls} calls */
function onlyCount ({ count }) {
  for (const name of COUNTED_CHANNELS) diagnosticsChannel.subscribe(name, count)
  return () => { for (const name of COUNTED_CHANNELS) diagnosticsChannel.unsubscribe(name, count) }
}

/**
 * @param {Native} native
 * @param {ReturnType<typeof createNames>} names
 * @param {Calls} calls
 * @param {true | 'async-hooks'} option
 */
function track (native, names, calls, option) {
  const context = createContext(native, calls, option)
  const { requests, stop: unwatchServers } = watchServers(native, names, context, calls)
  const jobs = createJobs(native, calls, requests, context)
  const noteSpan = guarded(requests.noteSpan)

  return {
    describe: requests.describe,
    review: requests.review,

    /** @type {<T>(name: string, work: () => T) => T} */
    job: (name, work) => jobs.run(names.ofName(name), work),

    /** @type {<T>(name: string, work: () => T) => T} */
    withRoute (name, work) {
      const route = names.ofName(name)
      const request = requests.get(context.current())
      if (!request?.protocol || request.protocol.isAnswered(request)) return jobs.run(route, work)
      request.route = route
      request.isNamed = true
      calls.route(request.slot, route)
      if (request.isTraced) noteSpan(request)
      return work()
    },

    stop () {
      jobs.stop()
      unwatchServers()
      context.stop()
    },
  }
}

/** @type {(name: unknown, work: unknown) => void} */
function checkArguments (name, work) {
  text(name, 'name')
  if (typeof work !== 'function') throw invalid(TypeError, 'work', 'a function', work)
}

/** @param {Native | null} native */
function createTracker (native) {
  const names = createNames((name) => native?.announceRoute(name))
  const calls = native && createCalls(native)
  /** @type {ReturnType<typeof track> | null} */
  let tracking = null
  /** @type {(() => void) | null} */
  let undo = null
  let settings = ''

  function stop () {
    undo?.()
    undo = tracking = null
    settings = ''
  }

  return {
    stop,

    /** @param {import('../config/options').Config} config */
    start ({ routes, detail }) {
      // A context is made for the hooks that are in place at the time.
      const next = `${routes} ${detail === 'phases'}`
      if (!native || !calls || settings === next) return
      stop()
      settings = next
      native.dropAllRequests()
      tracking = routes ? track(native, names, calls, routes) : null
      undo = tracking?.stop ?? onlyCount(calls)
    },

    /** @param {number} token */
    describe: (token) => tracking?.describe(token),
    review: () => tracking?.review(),

    /** @type {<T>(name: string, work: () => T) => T} */
    withRoute (name, work) {
      checkArguments(name, work)
      return tracking ? tracking.withRoute(name, work) : work()
    },

    /** @type {<T>(name: string, work: () => T) => T} */
    job (name, work) {
      checkArguments(name, work)
      return tracking ? tracking.job(name, work) : work()
    },
  }
}

module.exports = { createTracker }
