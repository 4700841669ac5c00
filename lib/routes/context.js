'use strict'

// Keeps the current request's token where the sampler's signal handler can read it: in the slot that V8
// carries across each `await`. From Node 24 AsyncLocalStorage lives in that slot, so the token is a store of one.
// Before that the slot is free, and the binary sets it.

const { AsyncLocalStorage, AsyncResource, createHook, executionAsyncId } = require('node:async_hooks')

/** Tells a token from other stores. src/host/context.rs has the same mark. */
const MARK = 0xa5800000 | 0
const TOKEN_MASK = 2 ** 23 - 1
/** This is a method only of the AsyncLocalStorage that is built on async_hooks. */
const STORAGE_USES_SLOT = !('_enable' in AsyncLocalStorage.prototype)

/** @typedef {import('../native').Native} Native */
/** @typedef {import('./calls').Calls} Calls */
/**
 * @typedef {object} Context
 * @property {(token: number) => void} enter The rest of this task, and what it awaits, is this request's.
 * @property {(slot: number, token: number, isFollowedByCall: boolean) => void} begin The same; it also lists the request as open.
 * @property {<T>(token: number, work: () => T) => T} run As `enter`, for just `work`.
 * @property {() => number} current A token, or 0.
 * @property {() => void} stop
 */

/** @type {(native: Native, calls: Calls) => Context} */
function inStorage (native, calls) {
  const storage = new AsyncLocalStorage()
  // In a scope of its own, since `run` leaves a map behind, which all later code would inherit and each request copy.
  new AsyncResource('loopscope').runInAsyncScope(() => storage.run(MARK | 1, () => native.findRequestSlot(true)))
  return {
    enter: (token) => storage.enterWith(MARK | token),
    begin (slot, token) {
      storage.enterWith(MARK | token)
      calls.begin(slot, token, false)
    },
    run: (token, work) => storage.run(MARK | token, work),
    current: () => (storage.getStore() ?? 0) & TOKEN_MASK,
    stop: () => storage.disable(),
  }
}

/**
 * Without V8's hooks nothing is carried across an `await`, but a handler is still known by its callback's id.
 * @type {(calls: Calls) => Context}
 */
function inCallback (calls) {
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
      calls.begin(slot, token, false)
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

/** @type {(native: Native, calls: Calls, isLeftByHook: boolean) => Context} */
function inSlot (native, calls, isLeftByHook) {
  if (!native.findRequestSlot(false)) return inCallback(calls)
  const leave = () => calls.enter(0)
  // Ticks run ahead of microtasks.
  return {
    enter (token) {
      if (calls.enter(token) && !isLeftByHook) process.nextTick(leave)
    },
    begin (slot, token, isFollowedByCall) {
      if (calls.begin(slot, token, isFollowedByCall) && !isLeftByHook) process.nextTick(leave)
    },
    run (token, work) {
      const outer = native.currentRequest()
      calls.enter(token)
      try {
        return work()
      } finally {
        calls.enter(outer)
      }
    },
    current: native.currentRequest,
    stop () {},
  }
}

/**
 * Follows callbacks too, by copying an AsyncLocalStorage's store into the slot before each.
 * @type {(native: Native, calls: Calls) => Context}
 */
function withAsyncHooks (native, calls) {
  const [slot, storage] = [inSlot(native, calls, true), new AsyncLocalStorage()]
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
      slot.begin(place, token, false)
    },
    run: (token, work) => storage.run(token, () => slot.run(token, work)),
    current: () => storage.getStore() ?? 0,
    stop () {
      hook.disable()
      storage.disable()
    },
  }
}

/** @type {(native: Native, calls: Calls, routes: boolean | 'async-hooks') => Context} */
function createContext (native, calls, routes) {
  if (STORAGE_USES_SLOT) return inStorage(native, calls)
  return routes === 'async-hooks' ? withAsyncHooks(native, calls) : inSlot(native, calls, false)
}

module.exports = { createContext }
