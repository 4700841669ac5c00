'use strict'

// Gives each route's name the index by which the binary knows it.

/** As in crates/model/src/routes.rs. One is kept for `OTHER`. */
const MOST_ROUTES = 100
/** The index of `(unmatched)`. */
const UNMATCHED = 0
const OTHER = '(other)'
const OTHER_METHOD = 'OTHER'
const MOST_PATTERNS = 1000
const MOST_NAME_CHARS = 200
/** A client chooses the method, and could otherwise use up the names on a route that takes any. */
const METHODS = new Set(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS', 'QUERY'])

/** @typedef {{ method: string, index: number, other: Known | undefined }} Known A pattern's methods, as a list. */

/**
 * The binary keeps its indexes through `stop()`, so a monitor has one of these for good.
 * @param {(name: string) => void} announce
 */
function createNames (announce) {
  /** @type {Map<string, number>} */
  const byName = new Map()
  /**
   * Spares a request the joining and hashing of a new string.
   * @type {Map<string, Known>}
   */
  const byPattern = new Map()
  let room = MOST_ROUTES - 1

  /** @type {(given: string) => number} */
  function ofName (given) {
    const name = given.slice(0, MOST_NAME_CHARS)
    const known = byName.get(name)
    if (known !== undefined) return known
    if (name !== OTHER) {
      if (room === 0) return ofName(OTHER)
      room--
    }
    announce(name)
    byName.set(name, byName.size)
    return byName.size - 1
  }

  /** @type {(method: string, pattern: string) => number} */
  function ofPattern (method, pattern) {
    let known = byPattern.get(pattern)
    while (known !== undefined && known.method !== method) known = known.other
    return known === undefined ? ofNewPattern(method, pattern) : known.index
  }

  /** @type {(method: string, pattern: string) => number} */
  function ofNewPattern (method, pattern) {
    if (!METHODS.has(method) && method !== OTHER_METHOD) return ofPattern(OTHER_METHOD, pattern)
    const [index, other] = [ofName(`${method} ${pattern}`), byPattern.get(pattern)]
    if (other || byPattern.size < MOST_PATTERNS) byPattern.set(pattern, { method, index, other })
    return index
  }

  ofName('(unmatched)')
  return { ofName, ofPattern }
}

module.exports = { UNMATCHED, createNames }
