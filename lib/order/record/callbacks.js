'use strict'

// Ends the calls that take a callback, which can be seen only by passing a stand-in for it.

const { types } = require('node:util')
const { currentContext, setContext } = require('./context')
const { endCall, noteResults } = require('./ending')
const { isCallable } = require('./properties')

/** @typedef {import('./types').LiveCall} LiveCall */

// A function that is kept, to be found again by identity, must be passed as it is.
const KEEPS_FUNCTIONS = /^(on|once|off|use|(un)?subscribe|listenerCount|\w+(Listener|Handler|Hook|Observer))$/
const KEPT_PARAMETER = /(listener|handler|hook|observer|subscriber|middleware|plugin|value)$/i

/** One stand-in for each function, so that a collaborator can still tell that it got the same one twice. */
/** @type {WeakMap<Function, { standIn: Function, waiting: LiveCall[], latest: LiveCall }>} */
const watched = new WeakMap()
/** @type {WeakMap<object, Function>} */
const originals = new WeakMap()

/** @type {(method: Function, index: number) => string} */
function parameterName (method, index) {
  const list = Function.prototype.toString.call(method).match(/^[^(){=]*\(([^(){[]*)/)?.[1] ?? ''
  return list.split(',')[index]?.match(/\w+/)?.[0] ?? ''
}

/** @type {(call: LiveCall, method: Function, index: number) => boolean} */
function keepsArgument ({ object, key }, method, index) {
  if (types.isMap(object) || types.isSet(object) || Array.isArray(object)) return true
  const name = parameterName(method, index)
  if (/^(cb|callback|done|next)$/.test(name) && !/^(on|once|off|(un)?subscribe)$|Listener$/.test(key)) return false
  return KEEPS_FUNCTIONS.test(key) || KEPT_PARAMETER.test(name)
}

/** Notes that the callback was called, and gives the context to run it in. @type {(call: LiveCall, first: unknown) => import('./types').Context} */
function calledBack (call, first) {
  // When the caller awaits the call, its function is work to do, as in `transaction(work)`.
  if (call.awaited) return { ...currentContext(), flows: call.context.flows, inside: call.context.inside }
  if (call.ended?.by !== 'callback') {
    // An iterator, as in `forEach`, is called at once with an item that is no error.
    endCall(call, 'callback', call.returned === 'not yet' ? types.isNativeError(first) : Boolean(first))
    return { ...call.context, after: call }
  }
  const { after, resumedAt } = currentContext()
  return call.returned === 'not yet' ? { ...call.context, after } : { ...call.context, after: call, resumedAt }
}

/** @type {(callback: Function, firstCall: LiveCall) => NonNullable<ReturnType<typeof watched.get>>} */
function standInFor (callback, firstCall) {
  const entry = {
    waiting: /** @type {LiveCall[]} */ ([]),
    latest: firstCall,
    standIn: new Proxy(callback, {
      apply (_, self, args) {
        const outer = currentContext()
        // Calls that share a callback are told apart by whose work is running, or else taken in order.
        const [call = entry.latest] = entry.waiting.splice(Math.max(0, entry.waiting.findIndex((each) => each === outer.inside)), 1)
        const results = args.slice(1)
        if (!args[0]) noteResults(call, results)
        setContext(calledBack(call, args[0]))
        try {
          return Reflect.apply(callback, self, [...args.slice(0, 1), ...results])
        } finally {
          setContext(call.returned === 'not yet' ? { ...outer, after: currentContext().after } : outer)
        }
      },
    }),
  }
  watched.set(callback, entry)
  originals.set(entry.standIn, callback)
  return entry
}

/**
 * Replaces the last of `args`, if it may be a completion callback.
 * @type {(call: LiveCall, method: Function, args: unknown[]) => void}
 */
function watchCallback (call, method, args) {
  let index = args.length - 1
  while (index > 0 && args[index] === undefined) index--
  const callback = args[index]
  if (!isCallable(callback) || keepsArgument(call, method, index)) return
  const entry = watched.get(callback) ?? standInFor(callback, call)
  entry.waiting.push(call)
  entry.latest = call
  call.takesCallback = true
  args[index] = entry.standIn
}

/** A collaborator that hands a function back must hand back the one that it was given. @param {any} value */
function originalOf (value) {
  return originals.get(value) ?? value
}

module.exports = { watchCallback, originalOf }
