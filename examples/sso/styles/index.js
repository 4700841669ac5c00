'use strict'

const STYLES = /** @type {const} */ (['callbacks', 'await', 'await-yield'])

/** @typedef {typeof STYLES[number]} Style */

/**
 * @param {string} style
 * @param {import('pino').Logger} logger
 * @returns {import('../protocol').Handlers}
 */
function loadStyle(style, logger) {
  if (!STYLES.some((known) => known === style)) {
    throw new RangeError(`--style must be one of ${STYLES.join(', ')}; got ${style}`)
  }
  return require(`./${style}`).createHandlers(logger)
}

module.exports = { STYLES, loadStyle }
