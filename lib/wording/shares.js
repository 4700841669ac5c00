'use strict'

/**
 * From 0 to 1. A span can be charged for a task that began before it, so a part can exceed the whole.
 * @param {{ elapsedMs: number, waitMs: number }} figures
 * @param {number} ms
 */
function busyShare ({ elapsedMs, waitMs }, ms) {
  return ms > 0 ? ms / Math.max(elapsedMs - waitMs, ms) : 0
}

module.exports = { busyShare }
