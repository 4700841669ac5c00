'use strict'

// Keeps the current request's token where the sampler's signal handler can read it: in the slot that V8
// carries across each `await`. From Node 24 AsyncLocalStorage lives in that slot, so the token is a store of one.
// Before that the slot is free, and the binary sets it.

const { AsyncLocalStorage, createHook, executionAsyncId } = require('node:async_hooks')

/** Tells a token from other stores. src/host/context.rs has the same mark. */
const MARK = 0xa5800000 | 0
const TOKEN_MASK = 2 ** 23 - 1
/** This is a method only of the AsyncLocalStorage that is built on async_hooks. */
const STORAGE_USES_SLOT = !('_enable' in AsyncLocalStorage.prototype)

/**
 * @typedef {object} Context
 * @property {(token: number) => void} enter The rest of this task, and what it awaits, is this request's.
 * @property {(slot: number, token: number) => void} begin The same; it also lists the request as open.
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
    begin (slot, token) {
      storage.enterWith(MARK | token)
      native.beginRequest(slot, token)
    },
    run: (token, work) => storage.run(MARK | token, work),
    current: () => (storage.getStore() ?? 0) & TOKEN_MASK,
    stop: () => storage.disable(),
  }
}

/**
 * Without V8's hooks nothing is carried across an `await`, but a handler is still known by its callback's id.
 * @type {(native: import('../native').Native) => Context}
 */
function inCallback (native) {
  const latest = { token: 0, asyncId: -1 }
  /** @param {number} token */
  function enter (token) {
    latest.token = token
    latest.asyncId = executionAsyncId() || -1
  }
  return {
    enter,
    begin (slot, token) {
      enter(token)
      native.beginRequest(slot, token)
    },
    run (token, work) {
      const outer = { ...latest }
      enter(token)
      try {
        return work()
      } finally {
        Object.assign(latest, outer)
      }
    },
    current: () => executionAsyncId() === latest.asyncId ? latest.token : 0,
    stop () {},
  }
}

/** @type {(native: import('../native').Native) => Context} */
function inSlot (native) {
  if (!native.findRequestSlot(false)) return inCallback(native)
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
    begin (place, token) {
      storage.enterWith(token)
      slot.begin(place, token)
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
