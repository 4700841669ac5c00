'use strict'

// Sees the moment at which an HTTP/1 response's head is made, of which Node tells nobody.

const { holderOf } = require('./own-fields')

/**
 * `writeHead` ends by calling `_storeHeader`, which a response inherits from further up. A getter in between gives that
 * same function. So does anything that goes through all of a response's properties, so a sighting can be a false one.
 * @param {object} response any one
 * @param {(response: any) => void} onHead must not throw
 * @returns {() => void} undoes it
 */
function watchHeads (response, onHead) {
  const prototype = holderOf(response, 'writeContinue')
  const parent = prototype && Object.getPrototypeOf(prototype)
  if (typeof parent?._storeHeader !== 'function' || Object.hasOwn(prototype, '_storeHeader')) return () => {}

  /** @this {object} */
  function get () {
    onHead(this)
    return parent._storeHeader
  }

  /** @type {(this: object, value: unknown) => void} */
  function set (value) {
    Reflect.defineProperty(this, '_storeHeader', { value, writable: true, enumerable: true, configurable: true })
  }

  Reflect.defineProperty(prototype, '_storeHeader', { get, set, enumerable: true, configurable: true })
  return () => {
    if (Object.getOwnPropertyDescriptor(prototype, '_storeHeader')?.get === get) Reflect.deleteProperty(prototype, '_storeHeader')
  }
}

module.exports = { watchHeads }
