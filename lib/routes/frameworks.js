'use strict'

// Finds the pattern that a framework's router chose for a request.
//
// Koa and hapi publish nothing, and Node's request has no link to their objects. Fastify publishes only requests that
// pass its hooks and parser, and Express forgets a sub-app that an error has left. But each assigns one property at the
// right moment. A setter on the prototype sees that, and makes it the plain property that it would have been.

const diagnosticsChannel = require('node:diagnostics_channel')
const { createRequire } = require('node:module')
const { expressMount, expressPattern, patternText } = require('./express')
const { guarded } = require('./guarded')
const { definerOf } = require('./own-fields')

/** @typedef {import('./requests').Request} Request */
/**
 * @typedef {object} Match A framework's hold on a request.
 * @property {Framework} framework
 * @property {any} owner the object that was assigned to
 * @property {any} value what was assigned
 * @property {any} app Express's at that moment
 * @property {string | undefined} baseUrl likewise
 */
/**
 * @typedef {object} Framework
 * @property {RegExp} file the module that has the prototype
 * @property {(exported: any) => any} prototypeIn
 * @property {string} property
 * @property {(owner: any, value: any) => any} messageOf Node's request
 * @property {(match: Match) => string | undefined} patternOf
 */

const FASTIFY_CHANNEL = 'tracing:fastify.request.handler:start'
const LOOK_EVERY_NS = 10e9

/** @type {Framework} */
const EXPRESS = {
  file: /\/express[^/]*\/lib\/request\.js$/,
  prototypeIn: (exported) => exported,
  property: 'route',
  messageOf: (request) => request,
  patternOf: ({ owner, value, app, baseUrl }) => expressPattern(owner, app, owner.route === value ? baseUrl : undefined),
}

/** @type {symbol | '' | undefined} */
let fastifyContext

/** @type {Framework} */
const FASTIFY = {
  file: /\/fastify[^/]*\/lib\/request\.js$/,
  prototypeIn: (exported) => exported.prototype,
  property: 'raw',
  messageOf: (_, raw) => raw,
  patternOf ({ owner }) {
    // `routeOptions` builds a large object from this one at each reading. Another copy of Fastify has another key.
    fastifyContext ??= Object.getOwnPropertySymbols(owner).find(({ description }) => description === 'fastify.context') ?? ''
    return owner[fastifyContext]?.config?.url ?? owner.routeOptions?.url
  },
}

/** @type {Framework} */
const HAPI = {
  file: /\/hapi[^/]*\/lib\/request\.js$/,
  prototypeIn: (exported) => exported.prototype,
  property: 'raw',
  messageOf: (_, raw) => raw.req,
  patternOf: ({ owner: { route } }) => route.method === '_special' ? undefined : route.path,
}

/** @type {Framework} */
const KOA = {
  file: /\/koa[^/]*\/lib\/context\.js$/,
  prototypeIn: (exported) => exported,
  property: '_matchedRoute',
  messageOf: (context) => context.req,
  patternOf ({ owner: { matched, _matchedRoute: latest }, value: first, app, baseUrl }) {
    // The router first names the route, and then each layer that runs, middleware too.
    const isRoute = matched?.some((/** @type {any} */ layer) => layer.path === latest && layer.methods.length > 0) ?? true
    const pattern = patternText(isRoute ? latest : first)
    return baseUrl && pattern !== undefined ? expressMount(app, baseUrl) + pattern : pattern
  },
}

const FRAMEWORKS = [EXPRESS, FASTIFY, HAPI, KOA]

/** @param {Request} request */
function patternOf ({ match, message }) {
  return match ? match.framework.patternOf(match) : expressPattern(message, undefined, undefined)
}

/**
 * @param {object} prototype
 * @param {string} property
 * @param {(owner: object, value: unknown) => void} onAssigned
 */
function watchFirstAssignments (prototype, property, onAssigned) {
  const define = definerOf(property)
  /** @type {(this: object, value: unknown) => void} */
  function set (value) {
    define(this, value)
    onAssigned(this, value)
  }
  Reflect.defineProperty(prototype, property, { set, configurable: true })
  return () => {
    if (Object.getOwnPropertyDescriptor(prototype, property)?.set === set) Reflect.deleteProperty(prototype, property)
  }
}

/**
 * @param {(message: any) => Request | undefined} requestOf
 * @param {() => number} now on the clock of a request's `startedAt`
 */
function watchFrameworks (requestOf, now) {
  /** @type {(() => void)[]} */
  const undoers = []
  let lookedAt = -Infinity

  /** @type {(framework: Framework, owner: any, value: unknown) => void} */
  function note (framework, owner, value) {
    const message = framework.messageOf(owner, value)
    const request = message && requestOf(message)
    if (!request) return
    request.match = { framework, owner, value, app: message.app, baseUrl: message.baseUrl }
    request.noteSpan()
  }

  const onFastifyHandler = guarded((/** @type {any} */ { request }) => note(FASTIFY, request, request.raw))
  // In a bundle there is no module to find.
  diagnosticsChannel.subscribe(FASTIFY_CHANNEL, onFastifyHandler)

  /** Only among the modules that the application has loaded. */
  const look = guarded(() => {
    lookedAt = now()
    const { cache } = createRequire(process.execPath)
    for (const file of Object.keys(cache)) {
      if (!file.endsWith('/lib/request.js') && !file.endsWith('/lib/context.js')) continue
      const framework = file.includes('/node_modules/') && FRAMEWORKS.find((each) => each.file.test(file))
      const prototype = framework && framework.prototypeIn(cache[file]?.exports ?? {})
      if (!framework || typeof prototype !== 'object' || !prototype || framework.property in prototype) continue
      undoers.push(watchFirstAssignments(prototype, framework.property, guarded((owner, value) => note(framework, owner, value))))
      if (framework === FASTIFY) diagnosticsChannel.unsubscribe(FASTIFY_CHANNEL, onFastifyHandler)
    }
  })

  return {
    look,
    /**
     * A framework can be loaded after its server's first request.
     * @param {number} at
     */
    lookAgainSoon (at) {
      if (at - lookedAt > LOOK_EVERY_NS) look()
    },
    stop () {
      diagnosticsChannel.unsubscribe(FASTIFY_CHANNEL, onFastifyHandler)
      for (const undo of undoers) undo()
    },
  }
}

module.exports = { patternOf, watchFrameworks }
