'use strict'

const { types } = require('node:util')

const { toString } = Function.prototype

/** @type {(value: unknown, name: string) => boolean} */
function isBuiltIn (value, name) {
  return typeof value === 'function' && toString.call(value).endsWith(`${name}() { [native code] }`)
}

/**
 * Whether it is a promise, of any realm, on which the built-in `then` runs none of the application's code. That makes
 * another through `constructor` and `Symbol.species`. Asking runs none either: no getter and no trap of a proxy.
 * @type {(value: unknown) => value is Promise<unknown>}
 */
function isPlainPromise (value) {
  if (!types.isPromise(value) || Object.hasOwn(value, 'constructor')) return false
  const prototype = Object.getPrototypeOf(value)
  if (prototype === null || types.isProxy(prototype)) return false
  const constructor = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value
  return isBuiltIn(constructor, ' Promise') &&
    isBuiltIn(Object.getOwnPropertyDescriptor(constructor, Symbol.species)?.get, '[Symbol.species]')
}

module.exports = { isPlainPromise }
