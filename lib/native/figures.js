'use strict'

// Reads figures from the binary, or gives empty ones where there is no binary.

const { realTurns } = require('../support/turns')
const { createResolver } = require('./stacks')
const { COLUMNS, unpack } = require('./unpack')

/** @typedef {import('./index').Figures} Figures */
/** @typedef {{ read(windowMs?: number): Figures, follow(): () => Figures, settle(fresh: boolean): Promise<boolean> }} Source */

/** `measure` starts its work in an iteration that has been busy for less than this. */
const FRESH_ITERATION_MS = 1
const MOST_ATTEMPTS = 50
const LEAST_PATIENCE_S = 0.5

/**
 * @param {import('./index').Native} native
 * @returns {Source}
 */
function nativeFigures (native) {
  const row = new Float64Array(COLUMNS.length)
  const resolveItem = createResolver(native)

  /** @type {(answer: string) => Figures} */
  function figuresOf (answer) {
    const lists = JSON.parse(answer)
    return unpack(row, (path) => lists[path].map(resolveItem))
  }

  return {
    read: (windowMs) => figuresOf(native.metrics(row, windowMs)),

    follow () {
      const cursor = native.cursor()
      return () => figuresOf(native.advance(row, cursor))
    },

    // Waits until the iteration under way has ended and is published, and gives false if it gave up.
    // It retries with callbacks, because awaits would add a varying number of microtasks to what is being measured.
    settle: (fresh) => new Promise((resolve, reject) => {
      const { nextTurn, afterPause } = realTurns()
      // Fake timers leave this clock alone.
      const deadline = process.uptime() + LEAST_PATIENCE_S
      /** @param {number} attempt */
      function publish (attempt) {
        const retry = () => publish(attempt + 1)
        try {
          if (fresh && attempt <= 5 && (native.busyForMs() ?? 0) > FRESH_ITERATION_MS) nextTurn(retry)
          else if (native.refresh()) resolve(true)
          else if (attempt >= MOST_ATTEMPTS && process.uptime() > deadline) resolve(false)
          else afterPause(retry)
        } catch (error) {
          reject(error)
        }
      }
      nextTurn(() => nextTurn(() => publish(1)))
    }),
  }
}

/** @returns {Source} */
function emptyFigures () {
  const at = Date.now()
  const row = COLUMNS.map(({ isOptional }) => isOptional ? NaN : 0)
  const read = () => ({ ...unpack(row, () => []), from: at, to: at })
  return { read, follow: () => read, settle: async () => true }
}

module.exports = { nativeFigures, emptyFigures }
