'use strict'

// Turns the binary's stack ids into frames, applying source maps once for each stack.

const { findSourceMap } = require('node:module')
const { fileURLToPath } = require('node:url')

/** @typedef {import('../index').Frame} Frame */

/** More than any one answer names. */
const MOST_CACHED = 256

/**
 * @param {Frame} frame
 * @returns {Frame}
 */
function toOriginal (frame) {
  try {
    const entry = findSourceMap(frame.file)?.findEntry(frame.line - 1, frame.column - 1)
    if (!entry || !('originalSource' in entry) || !entry.originalSource) return frame
    const file = entry.originalSource.startsWith('file:') ? fileURLToPath(entry.originalSource) : entry.originalSource
    return { function: frame.function, file, line: entry.originalLine + 1, column: entry.originalColumn + 1 }
  } catch {
    // A broken source map leaves the generated position, which is still true.
    return frame
  }
}

/** @type {(frame: Frame) => Frame} */
const copy = (frame) => ({ function: frame.function, file: frame.file, line: frame.line, column: frame.column })

/** @param {import('./native').Native} native */
function createStacks (native) {
  /** @type {Map<number, Frame[]>} */
  const cache = new Map()

  /** @param {number} id */
  function load (id) {
    /** @type {Frame[]} */
    let frames = JSON.parse(native.generatedStack(id))
    if (process.sourceMapsEnabled) {
      frames = frames.map(toOriginal)
      native.setOriginalStack(id, JSON.stringify(frames))
    }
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

  /** @type {(stall: import('./native').RawStall) => import('../index').Stall} */
  const stall = (raw) => Object.assign(raw, { stack: raw.stack === null ? null : frames(raw.stack) })

  return { frames, stall }
}

/** @param {Frame} frame */
function isApplication (frame) {
  return !frame.file.startsWith('node:')
}

module.exports = { createStacks, isApplication }
