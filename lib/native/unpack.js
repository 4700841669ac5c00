'use strict'

// Reads back the row of numbers that src/api/packed.rs writes. The order of the fields here is the format.

const { isApplication } = require('./stacks')

/** @typedef {import('../../index').Frame} Frame */

const PHASES = /** @type {const} */ (['timers', 'pending', 'idlePrepare', 'poll', 'check', 'close'])
const CAUSES = /** @type {const} */ (['callback', 'microtasks', 'nextTick', 'gc', 'backlog', 'suspended'])
/** Twice what the fullest `Metrics` needs. */
const ROW_LENGTH = 1024

/** @param {(id: number) => Frame[]} frames */
function createUnpacker (frames) {
  const row = new Float64Array(ROW_LENGTH)
  let at = 0

  const number = () => row[at++]
  /** @type {<T>(read: () => T) => T | null} */
  const orNull = (read) => {
    if (!Number.isNaN(row[at])) return read()
    at++
    return null
  }
  /** @type {<T>(read: () => T) => T[]} */
  const list = (read) => {
    const items = []
    for (let left = row[at++]; left > 0; left--) items.push(read())
    return items
  }

  const summary = () => {
    return { meanMs: row[at++], p50Ms: row[at++], p90Ms: row[at++], p99Ms: row[at++], p999Ms: row[at++], maxMs: row[at++] }
  }
  const distribution = () => ({
    count: row[at++],
    totalMs: row[at++],
    meanMs: row[at++],
    p50Ms: row[at++],
    p90Ms: row[at++],
    p99Ms: row[at++],
    p999Ms: row[at++],
    maxMs: row[at++],
  })
  const phase = () => Object.assign(distribution(), { tasks: orNull(number) })
  const perDrain = () => ({ p50: row[at++], p99: row[at++], max: row[at++] })
  const microtasks = () => {
    return { drains: distribution(), executed: orNull(number), perDrain: orNull(perDrain), largeDrains: row[at++] }
  }
  const gc = () => ({ minor: distribution(), major: distribution(), incremental: distribution(), weakcb: distribution() })
  const stack = () => frames(row[at++])

  /** @returns {import('../../index').Stall} */
  const stall = () => ({
    startedAt: row[at++],
    durationMs: row[at++],
    phase: PHASES[row[at++]] ?? null,
    cause: CAUSES[row[at++]] ?? null,
    cpuMs: orNull(number),
    gcMs: orNull(number),
    microtasks: orNull(number),
    stack: orNull(stack),
    stackIsLate: row[at++] === 1,
  })

  /** @returns {import('../../index').Blocker} */
  function blocker () {
    const frames = stack()
    const culprit = frames.find(isApplication) ?? frames[0]
    return {
      function: culprit.function,
      file: culprit.file,
      line: culprit.line,
      column: culprit.column,
      count: row[at++],
      totalMs: row[at++],
      maxMs: row[at++],
      phase: PHASES[row[at++]],
      stack: frames,
    }
  }

  /** @returns {import('./index').Figures} */
  function unpack () {
    at = 0
    return {
      from: row[at++],
      to: row[at++],
      elapsedMs: row[at++],
      startupMs: row[at++],
      iterations: row[at++],
      requests: row[at++],
      waitMs: row[at++],
      utilization: row[at++],
      lag: summary(),
      busy: distribution(),
      phases: { timers: phase(), pending: phase(), idlePrepare: phase(), poll: phase(), check: phase(), close: phase() },
      tasks: orNull(distribution),
      microtasks: orNull(microtasks),
      nextTick: orNull(distribution),
      gc: orNull(gc),
      stalls: { count: row[at++], totalMs: row[at++], recent: list(stall), longest: list(stall) },
      blockers: list(blocker),
      dropped: row[at++],
    }
  }

  return { row, unpack }
}

module.exports = { createUnpacker }
