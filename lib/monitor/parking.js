'use strict'

// The workers of Piscina and similar pools wait for their next job in Atomics.wait, and never return to their loop.
// V8 has no hook for that on Node 24 and later, so in workers, and only there, the function is wrapped.

const { isMainThread } = require('node:worker_threads')

/**
 * Makes a worker's waits without a time limit count as sleep.
 * @param {import('../native').Native} native
 * @returns {() => void} undoes it
 */
function watchParking (native) {
  if (isMainThread) return () => {}
  const original = Atomics.wait
  const watched = new Proxy(original, {
    apply (wait, receiver, args) {
      if (args[3] !== undefined && args[3] !== Infinity) return Reflect.apply(wait, receiver, args)
      native.park()
      try {
        return Reflect.apply(wait, receiver, args)
      } finally {
        native.unpark()
      }
    },
  })
  // Unlike an assignment, this does not throw where the intrinsics are frozen.
  Reflect.set(Atomics, 'wait', watched)
  return () => { if (Atomics.wait === watched) Reflect.set(Atomics, 'wait', original) }
}

module.exports = { watchParking }
