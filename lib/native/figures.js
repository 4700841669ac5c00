'use strict'

// Reads figures from the binary, or gives empty ones where there is no binary.

const { realTurns } = require('../monitor/turns')
const { createUnpacker } = require('./unpack')

/** @typedef {import('./index').Figures} Figures */
/** @typedef {{ read(windowMs?: number): Figures, follow(): () => Figures, settle(fresh: boolean): Promise<boolean> }} Source */

/** `measure` starts its work in an iteration that has been busy for less than this. */
const FRESH_ITERATION_MS = 1
const MOST_ATTEMPTS = 50
const LEAST_PATIENCE_S = 0.5

/**
 * @param {import('./index').Native} native
 * @param {ReturnType<typeof import('./stacks').createStacks>} stacks
 * @returns {Source}
 */
function nativeFigures (native, stacks) {
  const { row, unpack } = createUnpacker(stacks.frames)

  return {
    read (windowMs) {
      native.metrics(row, windowMs)
      return unpack()
    },

    follow () {
      const cursor = native.cursor()
      return () => {
        native.advance(row, cursor)
        return unpack()
      }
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
  const summary = () => ({ meanMs: 0, p50Ms: 0, p90Ms: 0, p99Ms: 0, p999Ms: 0, maxMs: 0 })
  const distribution = () => ({ count: 0, totalMs: 0, ...summary() })
  const phase = () => ({ ...distribution(), tasks: null })
  /** @returns {Figures} */
  const read = () => ({
    from: at,
    to: at,
    elapsedMs: 0,
    startupMs: 0,
    iterations: 0,
    requests: 0,
    waitMs: 0,
    utilization: 0,
    lag: summary(),
    busy: distribution(),
    phases: { timers: phase(), pending: phase(), idlePrepare: phase(), poll: phase(), check: phase(), close: phase() },
    tasks: null,
    microtasks: null,
    nextTick: null,
    gc: null,
    stalls: { count: 0, totalMs: 0, recent: [], longest: [] },
    blockers: [],
    dropped: 0,
  })
  return { read, follow: () => read, settle: async () => true }
}

module.exports = { nativeFigures, emptyFigures }
