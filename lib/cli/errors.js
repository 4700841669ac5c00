'use strict'

/** A failure with more to say than fits in one line. */
class ExplainedError extends Error {
  /**
   * @param {string} message
   * @param {string[]} details lines to print below it
   */
  constructor (message, details) {
    super(message)
    this.details = details
  }
}

module.exports = { ExplainedError }
