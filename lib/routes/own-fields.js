'use strict'

/** A subclass's fields are defined on the object that its constructor is given. */
class Adopting {
  /** @param {object} owner */
  constructor (owner) {
    return owner
  }
}

/**
 * A setter on the prototype sees an object's first assignment of a property, and makes it the plain property that it
 * would have been.
 * @param {object} prototype its value of the property, if it has one, is undefined
 * @param {string | symbol} property
 * @param {(owner: any, value: any) => void} onAssigned must not throw
 * @returns {() => void} undoes it
 */
function watchFirstAssignments (prototype, property, onAssigned) {
  /** @type {unknown} */
  let pending
  /** Does what `Reflect.defineProperty` does, which V8 can then compile like an assignment. */
  class Defining extends Adopting {
    [property] = pending

    /** @param {object} owner V8 does not inline the implicit constructor, which spreads its arguments */
    constructor (owner) {
      super(owner)
    }
  }

  /** @type {(this: object, value: unknown) => void} */
  function set (value) {
    pending = value
    try {
      void new Defining(this)
    } catch {
      // A frozen owner takes no property.
    }
    pending = undefined
    onAssigned(this, value)
  }

  const before = Object.getOwnPropertyDescriptor(prototype, property)
  Reflect.defineProperty(prototype, property, { get () {}, set, configurable: true })
  return () => {
    if (Object.getOwnPropertyDescriptor(prototype, property)?.set !== set) return
    if (before) Reflect.defineProperty(prototype, property, before)
    else Reflect.deleteProperty(prototype, property)
  }
}

/**
 * The object in a chain of prototypes that has this property.
 * @type {(object: object | null, property: string) => any}
 */
function holderOf (object, property) {
  while (object && !Object.hasOwn(object, property)) object = Object.getPrototypeOf(object)
  return object
}

module.exports = { Adopting, holderOf, watchFirstAssignments }
