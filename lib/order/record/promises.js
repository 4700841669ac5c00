'use strict'

// Ends the calls that returned a native promise, without handling a rejection that the flow does not.

const { inspect, types } = require('node:util')
const { endCall, noteResults } = require('./ending')

/** @typedef {import('./types').LiveCall} LiveCall */

/** @type {WeakMap<object, LiveCall[]>} */
const callsByPromise = new WeakMap()
/** V8 also reports a promise that was resolved with a pending one, so each is checked afterwards. @type {Set<object>} */
const maybeSettled = new Set()
let isReading = false

/** A subclass with a `then` of its own may be lazy, and is treated as a thenable. @param {any} value */
function isNativePromise (value) {
  if (!types.isPromise(value)) return false
  return value.constructor?.name === 'Promise' || Function.prototype.toString.call(value.then).includes('[native code]')
}

/** Only `inspect` can read a promise's state without reacting to it. @param {object} promise */
function stateOf (promise) {
  try {
    const shown = inspect(promise, { depth: 0, customInspect: false, colors: false, maxStringLength: 0 })
    return shown.match(/^[^{]*\{\s*<(pending|rejected)>/)?.[1] ?? 'fulfilled'
  } catch {
    // Only an error is looked into at this depth.
    return 'rejected'
  }
}

/** @type {(promise: object) => LiveCall[]} */
function callsThatReturned (promise) {
  return callsByPromise.get(promise) ?? []
}

/** @type {(promise: object, call: LiveCall) => void} */
function followPromise (promise, call) {
  // A cached promise is returned again and again: only the calls that still wait for it matter.
  callsByPromise.set(promise, [...callsThatReturned(promise).filter(({ ended }) => !ended), call])
  maybeSettled.add(promise)
}

/** @param {object} promise */
function noteResolution (promise) {
  if (callsByPromise.has(promise)) maybeSettled.add(promise)
}

/**
 * Only a reaction can get at a promise's value. This one is added just ahead of the flow's own, which handles a
 * rejection anyway, and leaves every other microtask in its order.
 * @type {(promise: object, calls: LiveCall[]) => void}
 */
function readResult (promise, calls) {
  isReading = true
  try {
    Promise.prototype.then.call(promise, (value) => { for (const call of calls) noteResults(call, [value]) }, () => {})
  } finally {
    isReading = false
  }
}

/** @type {(promise: object, context: import('./types').Context) => void} */
function noteReaction (promise, { inside }) {
  if (isReading) return
  const calls = callsThatReturned(promise)
  // An async method's own `await` of a plain value names the method's promise as its parent.
  const unread = calls.some((call) => call === inside) ? [] : calls.filter(({ read }) => !read)
  for (const call of calls) call.awaited ||= inside !== call
  for (const call of unread) call.read = true
  if (unread.length > 0) readResult(promise, unread)
}

/** Called between synchronous runs, which is the earliest that a caller can learn of a settlement. */
function endSettledCalls () {
  for (const promise of maybeSettled) {
    maybeSettled.delete(promise)
    const state = stateOf(promise)
    if (state === 'pending') continue
    for (const call of callsThatReturned(promise)) if (!call.ended) endCall(call, 'promise', state === 'rejected')
  }
}

module.exports = { isNativePromise, callsThatReturned, followPromise, noteResolution, noteReaction, endSettledCalls }
