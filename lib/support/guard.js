'use strict'

// Keeps whatever the application's listeners and loggers throw, return or reject with from reaching the application.

const { writeSync } = require('node:fs')
const { inspect } = require('node:util')
const { isPlainPromise } = require('./plain-promise')

const MOST_ERROR_CHARS = 4000
const { then } = Object.getPrototypeOf((async () => {})())
const ignore = () => {}

/**
 * @param {() => unknown} call
 * @param {(error: unknown) => void} onError
 */
function contain (call, onError) {
  try {
    const result = /** @type {any} */ (call())
    if (isPlainPromise(result)) {
      then.call(result, undefined, onError)
    } else if (typeof result?.then === 'function') {
      // A thenable's own `then` can be an async function that rejects.
      const chained = result.then(ignore, onError)
      if (isPlainPromise(chained)) then.call(chained, undefined, onError)
    }
  } catch (error) {
    onError(error)
  }
}

/**
 * Like `process.emitWarning`, except that a 'warning' listener that fails does not end the process.
 * @param {string} message
 */
function warn (message) {
  const warning = Object.assign(new Error(message), { name: 'LoopscopeWarning' })
  // Bun prints warnings without a listener.
  if (process.listenerCount('warning') === 0) return process.emitWarning(warning)
  process.nextTick(() => {
    for (const listener of process.rawListeners('warning')) contain(() => listener.call(process, warning), ignore)
  })
}

/**
 * At exit there is no next tick, and stderr may be closed.
 * @param {string} message
 */
function warnAtExit (message) {
  contain(() => writeSync(2, `${message}\n`), ignore)
}

/** @param {unknown} error */
function describe (error) {
  try {
    return inspect(error, { depth: 0, customInspect: false, maxStringLength: MOST_ERROR_CHARS }).slice(0, MOST_ERROR_CHARS)
  } catch {
    return 'a value that cannot be shown'
  }
}

/** @type {WeakSet<object>} */
const reported = new WeakSet()

/**
 * Runs the application's code, so that neither a throw nor a rejection escapes. Each owner's first is reported.
 * @param {object} owner
 * @param {string} role
 * @param {() => unknown} call
 */
function callGuarded (owner, role, call) {
  contain(call, (error) => {
    if (reported.has(owner)) return
    reported.add(owner)
    warn(`loopscope's ${role} threw, and later errors from it are not reported: ${describe(error)}`)
  })
}

module.exports = { warn, warnAtExit, callGuarded }
