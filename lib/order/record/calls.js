'use strict'

// Records one call of a watched method.

const { callSite } = require('./call-site')
const { originalOf, watchCallback } = require('./callbacks')
const { nextMoment } = require('./clock')
const { currentContext, setContext } = require('./context')
const { endCall, noteResults } = require('./ending')
const { allFlows, flowsOf } = require('./flows')
const { followPromise, isNativePromise } = require('./promises')
const { shapesOfArguments } = require('./shapes')
const { followThenable, isThenable } = require('./thenables')

/** @typedef {import('./types').LiveCall} LiveCall */

/** The object in `watch` that it is, or came from. @type {(flow: import('./types').Flow, object: object) => object} */
function rootOf ({ origins }, object) {
  return origins.get(object)?.root ?? object
}

/**
 * Leaves out a collaborator's call of itself, but notes when it came by way of one of its results.
 * @type {(flows: import('./types').Flow[], object: object, key: string, outer: LiveCall | null) => null}
 */
function leaveOut (flows, object, key, outer) {
  for (const { names, origins, delegated } of flows) {
    if (outer && origins.has(outer.object) && !origins.has(object)) delegated.add(`${names.get(object)}.${key}`)
  }
  return null
}

/** @type {(flows: import('./types').Flow[], key: string, args: unknown[], site: { line: string | null, byDependency: boolean }) => LiveCall['inputs']} */
function inputsOf (flows, key, args, { line, byDependency }) {
  // A method that serves as a callback, as in `client.query('COMMIT', done)`, is given a result that nobody chose.
  const chosen = line === null && (args[0] ?? null) === null ? [] : args
  // A library's events carry ids of its own, which no test can fix.
  const hasOwnValues = !(byDependency && key === 'emit')
  return new Map(flows.map((flow) => [flow, { arguments: shapesOfArguments(chosen, flow.values && hasOwnValues), steps: {} }]))
}

/**
 * @param {object} object
 * @param {string} key
 * @param {unknown[]} args
 * @param {Function} interceptor
 * @returns {LiveCall | null} null if no trace wants it
 */
function beginCall (object, key, args, interceptor) {
  const context = currentContext()
  const owners = flowsOf(context)
  // Code that no trace started, such as a fake timer's or an older queue's, may be working for any of them.
  const candidates = owners.length > 0 ? owners : allFlows()
  const flows = candidates.filter(({ names }) => names.has(object))
  if (flows.length === 0) return null

  // How a collaborator uses its own methods is not the flow's order, and differs between its two styles of call.
  const { inside } = context
  const outer = inside && rootOf(flows[0], inside.object) === rootOf(flows[0], object) ? inside : null
  if (outer && (outer.returned === 'not yet' || !outer.ended)) return leaveOut(flows, object, key, outer)
  const { line, indirect, byDependency } = callSite(interceptor)
  if (byDependency && (outer || (owners.length === 0 && indirect))) return leaveOut(flows, object, key, outer)
  // A pool also uses its clients itself, from whichever socket or call happens to free one.
  if (byDependency && flows[0].origins.has(object) && (inside || owners.length === 0)) return null

  const began = nextMoment()
  /** @type {LiveCall} */
  const call = {
    object, key, line, indirect, flows, began,
    inputs: inputsOf(flows, key, args, { line, byDependency }),
    context: owners.length > 0 ? context : { ...context, flows: candidates, resumedAt: began.step },
    ended: null, returned: 'not yet', takesCallback: false, startedWork: false, awaited: false, read: false,
  }
  for (const flow of flows) flow.calls.push(call)
  return call
}

/** @type {(call: LiveCall, value: any) => void} */
function followResult (call, value) {
  if (isNativePromise(value)) {
    // A function that it has already called was work to do, as in `transaction(work)`.
    call.ended = null
    call.returned = 'promise'
    followPromise(value, call)
  } else if (!call.ended && isThenable(value) && followThenable(value, call)) {
    call.returned = 'thenable'
  } else {
    if (!call.ended && !call.takesCallback) endCall(call, 'return', false)
    if (!call.takesCallback && call.key !== 'promise') noteResults(call, [value])
    call.returned = 'value'
  }
}

/**
 * A call that is already over leads to whatever its caller does next.
 * @type {(call: LiveCall, caller: import('./types').Context) => void}
 */
function returnToCaller (call, caller) {
  const { after } = currentContext()
  const isLater = after?.ended && call.ended && after.ended.step > call.ended.step
  setContext(call.ended ? { ...caller, after: isLater ? after : call } : caller)
}

/**
 * @param {object} object
 * @param {string} key
 * @param {Function} method
 * @returns {(target: unknown, self: unknown, args: unknown[]) => unknown} a proxy's `apply` trap
 */
function interceptorOf (object, key, method) {
  return function interceptor (_, self, args) {
    const caller = currentContext()
    const call = beginCall(object, key, args, interceptor)
    if (!call) return Reflect.apply(method, self, args)
    watchCallback(call, method, args)
    setContext({ ...call.context, inside: call })
    try {
      const value = Reflect.apply(method, self, args)
      followResult(call, value)
      return originalOf(value)
    } catch (error) {
      if (!call.ended) endCall(call, 'return', true)
      call.returned = 'value'
      throw error
    } finally {
      returnToCaller(call, caller)
    }
  }
}

module.exports = { interceptorOf }
