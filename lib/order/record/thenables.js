'use strict'

// Ends the calls that returned a thenable. Calling `then` would start a lazy one, such as a query builder, so this
// waits until the caller does.

const { watchSteps } = require('./builders')
const { nextMoment } = require('./clock')
const { currentContext, setContext } = require('./context')
const { endCall, noteResults } = require('./ending')
const { replaceProperty } = require('./properties')

/** @typedef {import('./types').LiveCall} LiveCall */

/** @type {Map<object, { calls: LiveCall[], restores: (() => void)[] }>} */
const followed = new Map()
/** What `then()` means without handlers, which is how knex starts a query for `asCallback` and `catch`. */
const PASSING_ON = [(/** @type {unknown} */ value) => value, (/** @type {unknown} */ error) => { throw error }]

/** @param {any} value */
function isThenable (value) {
  // `in` first, since a strict mock throws when an unknown property is read.
  return Object(value) === value && 'then' in value && typeof value.then === 'function'
}

/** @type {(calls: LiveCall[], handler: unknown, failed: boolean) => unknown} */
function endingBefore (calls, handler, failed) {
  if (typeof handler !== 'function') return handler
  const caller = currentContext()
  return /** @this {unknown} */ function (/** @type {unknown[]} */ ...args) {
    for (const call of calls) if (!call.ended) endCall(call, 'promise', failed)
    if (!failed) for (const call of calls) noteResults(call, args.slice(0, 1))
    const outer = currentContext()
    setContext({ ...caller, after: calls[calls.length - 1] })
    try {
      return Reflect.apply(handler, this, args)
    } finally {
      setContext(outer)
    }
  }
}

/** @type {(then: Function, calls: LiveCall[]) => Function} */
function observedThen (then, calls) {
  return new Proxy(then, {
    apply (_, self, args) {
      const caller = currentContext()
      const call = calls[calls.length - 1]
      const mayBeLazy = !call.startedWork && !call.awaited
      const now = nextMoment()
      for (const each of calls) each.awaited = true
      const handlers = (args.length > 0 ? args : PASSING_ON).map((handler, index) => (index < 2 ? endingBefore(calls, handler, index === 1) : handler))
      setContext({ ...caller, inside: call })
      try {
        return Reflect.apply(then, self, handlers)
      } finally {
        setContext(caller)
        // Lazy work begins here, and not where it was described.
        if (mayBeLazy && call.startedWork) Object.assign(call, { began: now, context: caller })
      }
    },
  })
}

/**
 * @param {any} thenable
 * @param {LiveCall} call
 * @returns {boolean} false if it is frozen
 */
function followThenable (thenable, call) {
  const known = followed.get(thenable)
  if (known) return known.calls.push(call) > 0
  const calls = [call]
  const restore = replaceProperty(thenable, 'then', { value: observedThen(thenable.then, calls) })
  if (restore) followed.set(thenable, { calls, restores: [restore, ...thenable === call.object ? [] : watchSteps(thenable, call)] })
  return restore !== null
}

function releaseThenables () {
  for (const { restores } of followed.values()) for (const restore of restores) restore()
  followed.clear()
}

module.exports = { isThenable, followThenable, releaseThenables }
