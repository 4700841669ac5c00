'use strict'

// Follows what led to the running code, through promises, ticks, timers and I/O. It uses hooks, since an
// immediate or an `await` of our own would change the timing that is being traced.

const { AsyncResource, createHook, executionAsyncResource } = require('node:async_hooks')
const { isPromise } = require('node:util').types
const { promiseHooks } = require('node:v8')
const { nextMoment, nextTurn } = require('./clock')
const promises = require('./promises')
const { countYield } = require('./yields')

/** @typedef {import('./types').Context} Context */

/** @type {Context} */
const OUTSIDE = { flows: [], inside: null, after: null, resumedAt: 0, yields: null }

let current = OUTSIDE
/** @type {{ scope: number | object, outer: Context }[]} */
let scopes = []
/** @type {Map<number, Context>} */
const resourceContexts = new Map()
/** @type {WeakMap<object, { context: Context, parent?: object }>} */
const reactions = new WeakMap()
/** @type {WeakMap<object, Context>} */
const settlementContexts = new WeakMap()

/** @type {(scope: number | object, context: Context) => void} */
function enter (scope, context) {
  scopes.push({ scope, outer: current })
  current = context
}

/** @param {number | object} scope */
function leave (scope) {
  // The hooks were enabled inside some scope, whose start they missed.
  if (scopes.at(-1)?.scope === scope) current = scopes.pop()?.outer ?? OUTSIDE
  if (scopes.length === 0) promises.endSettledCalls()
}

/** Ticks are plain objects, and microtasks are AsyncResources. @param {object} resource */
function isRunByLoop (resource) {
  return !(resource instanceof AsyncResource) && resource.constructor?.name !== 'Object'
}

/** @type {(...calls: (import('./types').LiveCall | null)[]) => import('./types').LiveCall | null} */
function lastToEnd (...calls) {
  return calls.reduce((last, call) => ((call?.ended?.step ?? 0) > (last?.ended?.step ?? 0) ? call : last))
}

/** Code after an `await` follows both the code before it and whatever settled the promise. @param {object} promise */
function contextOfReaction (promise) {
  const { context, parent } = reactions.get(promise) ?? { context: OUTSIDE }
  if (!parent) return context
  const calls = promises.callsThatReturned(parent)
  if (calls.length > 0) return { ...context, after: lastToEnd(context.after, ...calls) }
  const settler = settlementContexts.get(parent)
  if (!settler) return context
  const isOwn = settler.flows.some((flow) => context.flows.includes(flow))
  return {
    ...context,
    after: isOwn ? lastToEnd(context.after, settler.after) : context.after,
    resumedAt: Math.max(context.resumedAt, settler.resumedAt),
    yields: isOwn && settler.resumedAt > context.resumedAt ? settler.yields : context.yields,
  }
}

const resourceHook = createHook({
  init (id, type) {
    if (type === 'PROMISE' || current === OUTSIDE) return
    resourceContexts.set(id, current)
    if (current.inside) current.inside.startedWork = true
  },
  before (id) {
    const resource = executionAsyncResource()
    // A scope that is entered synchronously, as by AsyncResource.bind(), goes on from its caller.
    if (isPromise(resource) || scopes.length > 0) return
    promises.endSettledCalls()
    const context = resourceContexts.get(id) ?? OUTSIDE
    if (!isRunByLoop(resource)) return enter(id, context)
    nextTurn()
    enter(id, { ...context, resumedAt: nextMoment().step, yields: countYield(context, resource) })
  },
  after: leave,
})

/** @type {import('node:v8').HookCallbacks} */
const promiseCallbacks = {
  init (promise, parent) {
    reactions.set(promise, { context: current, parent })
    if (parent) promises.noteReaction(parent, current)
  },
  settled (promise) {
    settlementContexts.set(promise, current)
    promises.noteResolution(promise)
  },
  before (promise) {
    promises.endSettledCalls()
    enter(promise, contextOfReaction(promise))
  },
  after: leave,
}

/** @type {Function | undefined} */
let stopPromiseHooks

function startFollowing () {
  resourceHook.enable()
  stopPromiseHooks = promiseHooks.createHook(promiseCallbacks)
}

function stopFollowing () {
  resourceHook.disable()
  stopPromiseHooks?.()
  resourceContexts.clear()
  scopes = []
  current = OUTSIDE
}

function currentContext () {
  return current
}

/** @param {Context} context */
function setContext (context) {
  current = context
}

module.exports = { startFollowing, stopFollowing, currentContext, setContext }
