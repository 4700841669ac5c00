'use strict'

const { callGuarded } = require('../support/guard')

/**
 * For functions that run inside the application's requests: an error becomes one warning, and the result undefined.
 * @template A, B, Result
 * @param {(first: A, second: B) => Result} call
 * @returns {(first?: A, second?: B) => Result | undefined}
 */
function guarded (call) {
  return (first, second) => {
    try {
      return call(/** @type {A} */ (first), /** @type {B} */ (second))
    } catch (error) {
      callGuarded(guarded, 'tracking of routes', () => { throw error })
    }
  }
}

module.exports = { guarded }
