'use strict'

/** A subclass's fields are defined on the object that its constructor is given. */
class Adopting {
  /** @param {object} owner */
  constructor (owner) {
    return owner
  }
}

/**
 * Does what `Reflect.defineProperty` does for a plain property, which V8 can then compile like an assignment.
 * @type {(property: string) => (owner: object, value: unknown) => void}
 */
function definerOf (property) {
  /** @type {unknown} */
  let pending
  class Defining extends Adopting {
    [property] = pending

    /** @param {object} owner V8 does not inline the implicit constructor, which spreads its arguments */
    constructor (owner) {
      super(owner)
    }
  }
  return (owner, value) => {
    pending = value
    try {
      void new Defining(owner)
    } catch {
      // A frozen owner takes no property.
    }
    pending = undefined
  }
}

module.exports = { Adopting, definerOf }
