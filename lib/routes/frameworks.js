'use strict'

// Finds the pattern that a framework's router chose for a request.
//
// Koa and hapi publish nothing, and Node's request has no link to their objects. Fastify publishes only requests that
// pass its hooks and parser, and Express forgets a sub-app that an error has left. But each assigns one property at the
// right moment, which a setter on its prototype sees.

const diagnosticsChannel = require('node:diagnostics_channel')
const { createRequire } = require('node:module')
const { expressMount, expressPattern, patternText } = require('./express')
const { guarded, report } = require('./guarded')
const { UNMATCHED } = require('./names')
const { holderOf, watchFirstAssignments } = require('./own-fields')

/** @typedef {import('./requests').Request} Request */
/**
 * @typedef {object} Framework An owner is its object for a request.
 * @property {RegExp} file the module that has the prototype
 * @property {(exported: any) => any} prototypeIn
 * @property {string} property
 * @property {(owner: any, value: any) => any} messageOf Node's request
 * @property {(owner: any) => unknown} choiceOf changes when the router has moved on
 * @property {(owner: any, choice: any, isFresh: boolean) => string | undefined} patternOf fresh at the assignment
 */

const FASTIFY_CHANNEL = 'tracing:fastify.request.handler:start'
const LOOK_EVERY_NS = 10e9

/** @type {Framework} */
const EXPRESS = {
  file: /\/express[^/]*\/lib\/request\.js$/,
  prototypeIn: (exported) => exported,
  property: 'route',
  messageOf: (request) => request,
  // Its requests share no hidden class, so a plain read would miss V8's caches.
  choiceOf: (request) => Reflect.get(request, 'route'),
  patternOf: expressPattern,
}

/** @type {symbol | '' | undefined} */
let fastifyContext

/** @type {Framework} */
const FASTIFY = {
  file: /\/fastify[^/]*\/lib\/request\.js$/,
  prototypeIn: (exported) => exported.prototype,
  property: 'raw',
  messageOf: (_, raw) => raw,
  choiceOf: () => undefined,
  patternOf (owner) {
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
  choiceOf: (owner) => owner.route,
  patternOf: (_, route) => route?.method === '_special' ? undefined : route?.path,
}

/** @type {Framework} */
const KOA = {
  file: /\/koa[^/]*\/lib\/context\.js$/,
  prototypeIn: (exported) => exported,
  property: '_matchedRoute',
  messageOf: (context) => context.req,
  choiceOf: (context) => context._matchedRoute,
  patternOf (context, path, isFresh) {
    // The router first names the route, and then each layer that runs, middleware too.
    const isRoute = isFresh || (context.matched?.some((/** @type {any} */ layer) => layer.path === path && layer.methods.length > 0) ?? true)
    const [pattern, { baseUrl }] = [isRoute ? patternText(path) : undefined, context.req]
    return baseUrl && pattern !== undefined ? expressMount(context.req.app, baseUrl) + pattern : pattern
  },
}

const FRAMEWORKS = [EXPRESS, FASTIFY, HAPI, KOA]

/**
 * @param {import('./calls').Calls} calls
 * @param {ReturnType<typeof import('./names').createNames>} names
 * @param {(message: any) => Request | null} requestOf
 * @param {(request: Request) => void} noteSpan
 */
function watchFrameworks (calls, names, requestOf, noteSpan) {
  /** @type {(() => void)[]} */
  const undoers = []
  let lookedAt = -Infinity

  /**
   * A choice that is no route, such as what a handler assigns to `req.route`, leaves the name as it was.
   * @type {(request: Request, framework: Framework, owner: any, choice: unknown, isFresh: boolean) => void}
   */
  function name (request, framework, owner, choice, isFresh) {
    request.choice = choice
    const pattern = framework.patternOf(owner, choice, isFresh)
    if (pattern === undefined) return
    request.route = names.ofPattern(request.method, pattern)
    calls.route(request.slot, request.route)
  }

  /** @type {(framework: Framework, owner: any, value: unknown) => void} */
  function note (framework, owner, value) {
    try {
      const message = framework.messageOf(owner, value)
      const request = message ? requestOf(message) : null
      if (request === null) return
      request.framework = framework
      request.owner = owner
      if (!request.isNamed) name(request, framework, owner, framework === EXPRESS ? value : framework.choiceOf(owner), true)
      if (request.isTraced) noteSpan(request)
    } catch (error) {
      report(error)
    }
  }

  const onFastifyHandler = guarded((/** @type {any} */ { request }) => note(FASTIFY, request, request.raw))
  // In a bundle there is no module to find.
  diagnosticsChannel.subscribe(FASTIFY_CHANNEL, onFastifyHandler)

  /** @type {(framework: Framework, prototype: any) => void} */
  function watch (framework, prototype) {
    if (typeof prototype !== 'object' || !prototype || framework.property in prototype) return
    undoers.push(watchFirstAssignments(prototype, framework.property, (owner, value) => note(framework, owner, value)))
    if (framework === FASTIFY) diagnosticsChannel.unsubscribe(FASTIFY_CHANNEL, onFastifyHandler)
  }

  /** Only among the modules that the application has loaded. */
  const look = guarded(() => {
    lookedAt = calls.now()
    const { cache } = createRequire(process.execPath)
    for (const file of Object.keys(cache)) {
      if (!file.endsWith('/lib/request.js') && !file.endsWith('/lib/context.js')) continue
      const framework = file.includes('/node_modules/') && FRAMEWORKS.find((each) => each.file.test(file))
      if (framework) watch(framework, framework.prototypeIn(cache[file]?.exports ?? {}))
    }
  })

  /** @param {Request} request one that no watched framework has seen */
  function followUnwatched (request) {
    const { message } = request
    const { route } = message
    if (route !== request.choice) name(request, EXPRESS, message, route, false)
    // A bundled Express shows its prototype only on a request. Any framework can be loaded after its server's first one.
    if (request.route !== UNMATCHED) watch(EXPRESS, holderOf(message, 'acceptsLanguages'))
    else if (calls.now() - lookedAt > LOOK_EVERY_NS) look()
  }

  return {
    look,

    /** @param {Request} request */
    follow (request) {
      const { framework, owner } = request
      if (framework === null) return followUnwatched(request)
      const choice = framework.choiceOf(owner)
      if (choice !== request.choice) name(request, framework, owner, choice, false)
    },

    stop () {
      diagnosticsChannel.unsubscribe(FASTIFY_CHANNEL, onFastifyHandler)
      for (const undo of undoers) undo()
    },
  }
}

module.exports = { watchFrameworks }
