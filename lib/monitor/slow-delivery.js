'use strict'

// A listener that is slower than the stall threshold makes a stall itself. Told of that one, it would
// make another, for ever. Such a stall is counted and logged like any stall, but not given to listeners.

const { performance } = require('node:perf_hooks')

/** @param {() => number} thresholdMs */
function createDeliveryTimer (thresholdMs) {
  /** How long the last slow delivery took, until its stall has come by. */
  let slowMs = Infinity

  return {
    /** @param {() => void} deliver */
    time (deliver) {
      const start = performance.now()
      deliver()
      const tookMs = performance.now() - start
      if (tookMs >= thresholdMs()) slowMs = tookMs
    },

    /**
     * Whether the iteration would have been no stall without the delivery in it.
     * @param {import('../../index').Stall} stall
     */
    causedStall ({ durationMs, phase }) {
      const restMs = durationMs - slowMs
      if (restMs < 0) return false
      slowMs = Infinity
      return phase === 'poll' && restMs < thresholdMs()
    },
  }
}

module.exports = { createDeliveryTimer }
