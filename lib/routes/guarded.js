'use strict'

const { callGuarded } = require('../support/guard')

/**
 * An error inside the application's request becomes one warning.
 * @param {unknown} error
 */
function report (error) {
  callGuarded(report, 'tracking of routes', () => { throw error })
}

/**
 * After an error the result is undefined. V8 cannot inline through this, so what runs for each request has its own `try`.
 * @template A, B, Result
 * @param {(first: A, second: B) => Result} call
 * @returns {(first?: A, second?: B) => Result | undefined}
 */
function guarded (call) {
  return (first, second) => {
    try {
      return call(/** @type {A} */ (first), /** @type {B} */ (second))
    } catch (error) {
      report(error)
    }
  }
}

module.exports = { guarded, report }
