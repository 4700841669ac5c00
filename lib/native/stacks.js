'use strict'

// Turns the binary's ids into stalls and stacks, which cross from it only once.

/** @typedef {import('../../index').Frame} Frame */

/** More than any one answer names. */
const MOST_CACHED = 256

/** @type {(frame: Frame) => Frame} */
const copy = (frame) => ({ function: frame.function, file: frame.file, line: frame.line, column: frame.column })

/** @type {(fetch: (id: number) => string) => (id: number) => any} */
function cached (fetch) {
  const cache = new Map()
  return (id) => {
    if (!cache.has(id)) {
      if (cache.size === MOST_CACHED) cache.clear()
      cache.set(id, JSON.parse(fetch(id)))
    }
    return cache.get(id)
  }
}

/**
 * Completes a list's item with copies, so that no caller can change what another one sees.
 * @param {import('./index').Native} native
 * @returns {(item: import('./index').ListItem) => object}
 */
function createResolver (native) {
  const [stall, stack] = [cached((id) => native.stall(id)), cached((id) => native.stack(id))]
  return (item) => {
    const [whole, id] = Array.isArray(item) ? [{ ...stall(item[0]) }, item[1]] : [item, item.stack]
    if (typeof id === 'number') whole.stack = stack(id).map(copy)
    return whole
  }
}

module.exports = { createResolver }
