'use strict'

const fs = require('node:fs/promises')
const { setImmediate: nextIteration, setTimeout: sleep } = require('node:timers/promises')

// Few enough to end on time, and enough that reading the clock costs nothing.
const ITERATIONS_PER_CLOCK_READING = 1000

/**
 * @param {number} count
 * @returns {Promise<void>} after that many iterations, each of one empty immediate
 */
function iterate(count) {
  return new Promise((resolve) => {
    let left = count
    setImmediate(function step() {
      if (--left > 0) setImmediate(step)
      else resolve()
    })
  })
}

/**
 * @param {number} units of work in one batch
 * @param {(units: number) => Promise<unknown>} batch
 * @returns {import('./paired').Workload}
 */
function inBatches(units, batch) {
  return async (ms) => {
    const end = performance.now() + ms
    let done = 0
    for (; performance.now() < end; done += units) await batch(units)
    return done
  }
}

const immediates = inBatches(ITERATIONS_PER_CLOCK_READING, iterate)

/** @param {number} count */
async function awaitInTurn(count) {
  for (let index = 0; index < count; index++) await Promise.resolve(index)
}

/** @param {number} ms */
function spin(ms) {
  const end = performance.now() + ms
  while (performance.now() < end);
}

/**
 * Timers, I/O, immediates, ticks, drains and garbage over four decades of duration. Reading a histogram
 * costs more the more of its buckets are in use.
 * @param {number} ms
 */
async function variedWork(ms) {
  const end = performance.now() + ms
  for (let turn = 0; performance.now() < end; turn++) {
    // The golden ratio spreads the sizes evenly, and the same way in every run.
    const size = 10 ** (4 * ((turn * 0.618034) % 1))
    for (const schedule of [setImmediate, setTimeout, process.nextTick]) schedule(() => spin(size / 3000))
    await fs.readFile(__filename)
    await awaitInTurn(size)
    JSON.stringify(Array.from({ length: size }, (_, id) => ({ id })))
    await (turn % 4 === 0 ? sleep(1) : nextIteration())
  }
}

module.exports = { iterate, inBatches, immediates, awaitInTurn, spin, variedWork }
