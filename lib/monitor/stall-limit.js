'use strict'

// The rate limit of stall listeners. One that blocks the loop would be told of its own stall, and make another, for ever.
// The pause runs from a stall's end, so that it breaks such a chain however long its stalls are.

/** @typedef {import('../../index').Stall} Stall */

const MOST_IN_A_ROW = 3
const PAUSE_MS = 1000
/** A stall this many times as long as the longest of its row is delivered all the same. */
const CLEARLY_WORSE = 1.5
const NO_ROW = { count: 0, longestMs: 0, endedAt: -Infinity }

/** @param {(stall: Stall & { withheld: number }) => void} deliver */
function createStallLimit (deliver) {
  /** The delivered stalls with no pause between them. */
  let row = NO_ROW
  const withheld = { sinceDelivery: 0, sinceTaken: 0 }

  return {
    /** @param {Stall} stall */
    offer (stall) {
      const { startedAt, durationMs } = stall
      // The system's clock can be set back.
      if (Math.abs(startedAt - row.endedAt) >= PAUSE_MS) row = NO_ROW
      if (row.count >= MOST_IN_A_ROW && durationMs < row.longestMs * CLEARLY_WORSE) {
        withheld.sinceDelivery++
        withheld.sinceTaken++
        return
      }
      row = { count: row.count + 1, longestMs: Math.max(row.longestMs, durationMs), endedAt: startedAt + durationMs }
      const counted = { ...stall, withheld: withheld.sinceDelivery }
      withheld.sinceDelivery = 0
      deliver(counted)
    },

    endRow () {
      row = NO_ROW
    },

    /** How many were withheld since the previous call. */
    takeWithheld () {
      const count = withheld.sinceTaken
      withheld.sinceTaken = 0
      return count
    },
  }
}

module.exports = { createStallLimit }
