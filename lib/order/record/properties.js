'use strict'

/**
 * Replaces a property's value or accessors. An inherited one is shadowed, so other instances are untouched.
 * @param {object} object
 * @param {string} key
 * @param {PropertyDescriptor} replacement
 * @returns {(() => void) | null} what undoes it, or null if the object does not allow it
 */
function replaceProperty (object, key, replacement) {
  const own = Object.getOwnPropertyDescriptor(object, key)
  const shadow = { configurable: true, enumerable: false, ...('value' in replacement && { writable: true }) }
  if (!Reflect.defineProperty(object, key, own ? replacement : { ...shadow, ...replacement })) return null
  return () => {
    const now = Object.getOwnPropertyDescriptor(object, key)
    // What the application has put there since is its own.
    if (now?.value !== replacement.value || now?.get !== replacement.get) return
    if (own) Reflect.defineProperty(object, key, own)
    else Reflect.deleteProperty(object, key)
  }
}

/** Object.prototype or Function.prototype, of any realm: Jest has its own. @param {object} holder */
function isLanguagePrototype (holder) {
  const marks = typeof holder === 'function' ? ['apply', 'bind', 'call'] : ['isPrototypeOf', 'hasOwnProperty']
  return marks.every((key) => Object.hasOwn(holder, key))
}

/** Own and inherited properties with string keys. No getter is run. @param {object} object */
function propertiesOf (object) {
  /** @type {Map<string, PropertyDescriptor>} */
  const found = new Map()
  for (let holder = object; holder && !isLanguagePrototype(holder); holder = Object.getPrototypeOf(holder)) {
    for (const [key, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
      if (key !== 'constructor' && !found.has(key)) found.set(key, descriptor)
    }
  }
  return found
}

/** @type {(value: unknown) => value is Function} */
function isCallable (value) {
  return typeof value === 'function' && !/^class[\s{]/.test(Function.prototype.toString.call(value))
}

module.exports = { replaceProperty, propertiesOf, isCallable }
