'use strict'

// Keeps the current request's token where the sampler's signal handler can read it: in the slot that V8
// carries across each `await`. From Node 24 AsyncLocalStorage lives in that slot, so the token is a store of one.
// Before that the slot is free, and the binary sets it.

const { AsyncLocalStorage, createHook } = require('node:async_hooks')

/** Tells a token from other stores. src/host/context.rs has the same mark. */
const MARK = 0xa5800000 | 0
const TOKEN_MASK = 2 ** 23 - 1
/** This is a method only of the AsyncLocalStorage that is built on async_hooks. */
const STORAGE_USES_SLOT = !('_enable' in AsyncLocalStorage.prototype)

/**
 * @typedef {object} Context
 * @property {(token: number) => void} enter The rest of this task, and what it awaits, is this request's.
 * @property {(token: number) => number} begin The same; it also counts the request, and gives the instant.
 * @property {<T>(token: number, work: () => T) => T} run As `enter`, for just `work`.
 * @property {() => number} current A token, or 0.
 * @property {() => void} stop
 */

/** @type {(native: import('../native').Native) => Context} */
function inStorage (native) {
  const storage = new AsyncLocalStorage()
  storage.run(MARK | 1, () => native.findRequestSlot(true))
  return {
    enter: (token) => storage.enterWith(MARK | token),
    begin (token) {
      storage.enterWith(MARK | token)
      return native.beginRequest(token)
    },
    run: (token, work) => storage.run(MARK | token, work),
    current: () => (storage.getStore() ?? 0) & TOKEN_MASK,
    stop: () => storage.disable(),
  }
}

/** @type {(native: import('../native').Native) => Context} */
function inSlot (native) {
  native.findRequestSlot(false)
  return {
    enter: native.enterRequest,
    begin: native.beginRequest,
    run (token, work) {
      const outer = native.currentRequest()
      native.enterRequest(token)
      try {
        return work()
      } finally {
        native.enterRequest(outer)
      }
    },
    current: native.currentRequest,
    stop () {},
  }
}

/**
 * Follows callbacks too, by copying an AsyncLocalStorage's store into the slot before each.
 * @type {(native: import('../native').Native) => Context}
 */
function withAsyncHooks (native) {
  const [slot, storage] = [inSlot(native), new AsyncLocalStorage()]
  /** @type {number[]} */
  const outer = []
  const hook = createHook({
    before () {
      outer.push(slot.current())
      slot.enter(storage.getStore() ?? 0)
    },
    after: () => slot.enter(outer.pop() ?? 0),
  }).enable()
  return {
    enter (token) {
      storage.enterWith(token)
      slot.enter(token)
    },
    begin (token) {
      storage.enterWith(token)
      return slot.begin(token)
    },
    run: (token, work) => storage.run(token, () => slot.run(token, work)),
    current: () => storage.getStore() ?? 0,
    stop () {
      hook.disable()
      storage.disable()
    },
  }
}

/** @type {(native: import('../native').Native, routes: boolean | 'async-hooks') => Context} */
function createContext (native, routes) {
  if (STORAGE_USES_SLOT) return inStorage(native)
  return routes === 'async-hooks' ? withAsyncHooks(native) : inSlot(native)
}

module.exports = { createContext }
