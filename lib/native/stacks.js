'use strict'

// Turns the binary's stack ids into frames, which cross from it only once.

/** @typedef {import('../../index').Frame} Frame */

/** More than any one answer names. */
const MOST_CACHED = 256

/** @type {(frame: Frame) => Frame} */
const copy = (frame) => ({ function: frame.function, file: frame.file, line: frame.line, column: frame.column })

/** @param {import('./index').Native} native */
function createStacks (native) {
  /** @type {Map<number, Frame[]>} */
  const cache = new Map()

  /** @param {number} id */
  function load (id) {
    /** @type {Frame[]} */
    const frames = JSON.parse(native.stack(id))
    if (cache.size === MOST_CACHED) cache.clear()
    cache.set(id, frames)
    return frames
  }

  /**
   * A copy, so that no caller can change what another one sees.
   * @param {number} id
   * @returns {Frame[]}
   */
  function frames (id) {
    return (cache.get(id) ?? load(id)).map(copy)
  }

  /** @type {(stall: import('./index').RawStall) => import('../../index').Stall} */
  const stall = (raw) => Object.assign(raw, { stack: raw.stack === null ? null : frames(raw.stack) })

  return { frames, stall }
}

/** @param {Frame} frame */
function isApplication (frame) {
  return !frame.file.startsWith('node:')
}

module.exports = { createStacks, isApplication }
