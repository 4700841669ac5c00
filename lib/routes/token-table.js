'use strict'

// Open requests by token.
//
// A Map that keeps gaining and losing entries links each table that it outgrows to the next. Once one of those is in the
// old generation, the young collector keeps all that follow, and every request with them, until a full collection.

const SLOTS = 1024

/** @template {{ token: number }} Entry */
class TokenTable {
  size = 0
  /** @type {(Entry | undefined)[]} */
  #slots = Array(SLOTS).fill(undefined)
  /** @type {Map<number, Entry>} those that have outlasted a whole round of tokens */
  #lasting = new Map()

  /** @param {Entry} entry */
  add (entry) {
    const older = this.#slots[entry.token % SLOTS]
    if (older) this.#lasting.set(older.token, older)
    this.#slots[entry.token % SLOTS] = entry
    this.size++
  }

  /** @param {number} token */
  get (token) {
    const entry = this.#slots[token % SLOTS]
    return entry?.token === token ? entry : this.#lasting.get(token)
  }

  /** @param {Entry} entry */
  delete (entry) {
    if (this.#slots[entry.token % SLOTS] === entry) this.#slots[entry.token % SLOTS] = undefined
    else if (this.#lasting.get(entry.token) === entry) this.#lasting.delete(entry.token)
    else return false
    this.size--
    return true
  }

  /** Empties the table. */
  takeAll () {
    const entries = [...this.#slots.filter((entry) => entry !== undefined), ...this.#lasting.values()]
    for (const entry of entries) this.delete(entry)
    return entries
  }
}

module.exports = { TokenTable }
