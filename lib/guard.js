'use strict'

const { inspect } = require('node:util')

/** @param {string} message */
function warn (message) {
  process.emitWarning(message, 'LoopscopeWarning')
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
  /** @param {unknown} error */
  const report = (error) => {
    if (reported.has(owner)) return
    reported.add(owner)
    warn(`loopscope's ${role} threw, and later errors from it are not reported: ${inspect(error, { depth: 0 })}`)
  }
  try {
    const result = /** @type {any} */ (call())
    if (typeof result?.then === 'function') result.then(undefined, report)
  } catch (error) {
    report(error)
  }
}

module.exports = { warn, callGuarded }
