'use strict'

// Puts stand-ins in place of a watched object's methods, and takes them away when its last trace ends.

const { promisify, types } = require('node:util')
const { interceptorOf } = require('./calls')
const { isCallable, propertiesOf, replaceProperty } = require('./properties')

/** @type {Map<object, { traces: number, restores: (() => void)[] }>} */
const patched = new Map()
/** @type {WeakSet<Function>} */
const allStandIns = new WeakSet()

/**
 * A proxy, so that `name`, `length` and a mock's counters are the method's own.
 * @type {(object: object, key: string, method: any) => Function}
 */
function standIn (object, key, method) {
  const custom = method[promisify.custom]
  // A proxy may not lie about a read-only property, as the promisified form often is. So that needs a copy.
  const target = typeof custom === 'function' ? Object.setPrototypeOf(method.bind(), Object.getPrototypeOf(method)) : method
  /** @type {Function} */
  const proxy = new Proxy(target, {
    apply: interceptorOf(object, key, method),
    construct: (_, args, newTarget) => Reflect.construct(method, args, newTarget === proxy ? method : newTarget),
  })
  if (target !== method) {
    const value = custom === method ? proxy : standIn(object, key, custom)
    Object.defineProperties(target, { ...Object.getOwnPropertyDescriptors(method), [promisify.custom]: { value, configurable: true } })
  }
  allStandIns.add(proxy)
  return proxy
}

/** @param {Function} method */
function isStandIn (method) {
  return allStandIns.has(method)
}

/**
 * Compiled modules export their functions through getters.
 * @type {(object: object, key: string, get: () => unknown) => () => unknown}
 */
function getterOfStandIns (object, key, get) {
  const standIns = new WeakMap()
  return /** @this {unknown} */ function () {
    const value = get.call(this)
    if (!isCallable(value)) return value
    if (!standIns.has(value)) standIns.set(value, standIn(object, key, value))
    return standIns.get(value)
  }
}

/** @type {(object: object, name: string, problem: string) => TypeError} */
function unwatchable (object, name, problem) {
  const advice = `Give the flow a plain object whose methods call it, and watch that`
  if (types.isModuleNamespaceObject(object)) problem = 'it is an ES module namespace, which is read-only'
  else if (Object.isFrozen(object)) problem = 'it is frozen'
  else if (!Object.isExtensible(object)) problem = Object.isSealed(object) ? 'it is sealed' : 'it is not extensible'
  return new TypeError(`loopscope: cannot watch ${name}: ${problem}. ${advice}`)
}

/** @type {(object: object, name: string) => (() => void)[]} */
function patchMethods (object, name) {
  const restores = []
  try {
    for (const [key, { value, get, set }] of propertiesOf(object)) {
      if (get) {
        const restore = replaceProperty(object, key, { get: getterOfStandIns(object, key, get), set })
        if (restore) restores.push(restore)
      } else if (isCallable(value)) {
        const restore = replaceProperty(object, key, { value: standIn(object, key, value) })
        if (!restore) throw unwatchable(object, name, `its method ${key} is read-only`)
        restores.push(restore)
      }
    }
    if (restores.length === 0) throw unwatchable(object, name, 'it has no methods that can be replaced')
    return restores
  } catch (error) {
    for (const restore of restores) restore()
    throw error
  }
}

/**
 * @param {object} object
 * @param {string} name
 * @returns {() => void} what undoes it
 */
function patch (object, name) {
  const entry = patched.get(object) ?? { traces: 0, restores: patchMethods(object, name) }
  patched.set(object, entry)
  entry.traces++
  return () => {
    if (--entry.traces > 0) return
    patched.delete(object)
    for (const restore of entry.restores) restore()
  }
}

module.exports = { patch, standIn, isStandIn }
