'use strict'

/** A subclass's fields are defined on the object that its constructor is given. It extends, so V8 makes no other. */
class Adopting extends null {
  /** @param {object} owner */
  constructor (owner) {
    return owner
  }
}

/** @type {unknown} the value for the field that is being defined */
let pending

/**
 * Does what `Reflect.defineProperty` does, which V8 can then compile like an assignment, provided that no other property
 * shares the code. Hence the one that Fastify assigns has a class of its own. V8 does not inline an implicit
 * constructor, which spreads its arguments. The keys must stay computed: once a named field has met many shapes, some
 * versions of V8 run the prototype's setter in place of defining it.
 * @type {(property: string | symbol) => new (owner: object) => object}
 */
function definerOf (property) {
  if (property !== 'raw') return class extends Adopting { [property] = pending }
  return class extends Adopting {
    [property] = pending
    constructor (/** @type {object} */ owner) { super(owner) }
  }
}

/**
 * A setter on the prototype sees an object's first assignment of a property, and makes it the plain property that it
 * would have been.
 * @param {object} prototype it lacks the property
 * @param {string | symbol} property
 * @param {(owner: any, value: any) => void} onAssigned must not throw
 * @returns {() => void} undoes it
 */
function watchFirstAssignments (prototype, property, onAssigned) {
  const Defining = definerOf(property)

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

  Reflect.defineProperty(prototype, property, { get: () => undefined, set, configurable: true })
  return () => {
    if (Object.getOwnPropertyDescriptor(prototype, property)?.set === set) Reflect.deleteProperty(prototype, property)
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
