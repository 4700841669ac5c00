'use strict'

// Learns when a promise settles, and leaves the caller that very promise: a derived one would settle a microtask later.
//
// Our handler hides a rejection that nobody else handles, so such a one must be raised again. `await`, `then` and their
// kin all read the promise's `constructor`. Until one does, the promise has a prototype that notices it. A getter on
// the promise itself would make V8 drop its fast path for every promise.

const { then } = Promise.prototype
const ignore = () => {}

/** @type {WeakMap<object, () => void>} */
const onTaken = new WeakMap()
/** @type {WeakMap<object, object>} */
const noticingPrototypes = new WeakMap()

/** @param {object} prototype */
function noticing (prototype) {
  let derived = noticingPrototypes.get(prototype)
  if (derived) return derived
  derived = /** @type {object} */ (Object.create(prototype, {
    constructor: {
      get () {
        onTaken.get(this)?.()
        return prototype.constructor
      },
    },
  }))
  noticingPrototypes.set(prototype, derived)
  return derived
}

/**
 * @param {Promise<unknown>} promise
 * @param {(failed: boolean) => void} onSettled
 */
function watchSettlement (promise, onSettled) {
  let isTaken = false
  /** @type {Promise<never> | undefined} */
  let raisedAgain

  function take () {
    if (isTaken) return
    isTaken = true
    Reflect.setPrototypeOf(promise, prototype)
    raisedAgain?.catch(ignore)
  }

  then.call(promise, () => {
    take()
    onSettled(false)
  }, (error) => {
    if (!isTaken) raisedAgain = Promise.reject(error)
    onSettled(true)
  })
  const prototype = Object.getPrototypeOf(promise)
  onTaken.set(promise, take)
  Reflect.setPrototypeOf(promise, noticing(prototype))
}

module.exports = { watchSettlement }
