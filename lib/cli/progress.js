'use strict'

const { printable } = require('../wording/format')
const { write } = require('./output')

const QUIET_MS = 500
const ERASE_LINE = '\r\x1b[K'

/**
 * Shows on stderr how far slow work has come: a terminal gets one line that changes, a log one line for each tenth.
 * @param {string} label
 */
function startProgress (label) {
  const { isTTY } = process.stderr
  const step = isTTY ? 1 : 10
  const began = performance.now()
  let shown = -1

  return {
    /** @param {number} share from 0 to 1 */
    update (share) {
      const percent = Math.floor(share * 100 / step) * step
      if (percent <= shown || performance.now() - began < QUIET_MS) return
      shown = percent
      const line = `${printable(label)}: ${percent}%`
      write(process.stderr, isTTY ? ERASE_LINE + line : `${line}\n`)
    },

    end () {
      if (isTTY && shown >= 0) write(process.stderr, ERASE_LINE)
    },
  }
}

module.exports = { startProgress }
