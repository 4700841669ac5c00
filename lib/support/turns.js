'use strict'

// Waits for turns of the real event loop, even under fake timers that were installed before loopscope was loaded.

const { clearImmediate, clearTimeout, setImmediate, setTimeout } = require('node:timers')
const { MessageChannel } = require('node:worker_threads')

/** @typedef {(callback: () => void) => void} Schedule */

/** Fakes hand out ids or objects of their own, which have no async id. */
function timersAreReal () {
  const immediate = setImmediate(() => {})
  const timeout = setTimeout(() => {}, 1)
  clearImmediate(immediate)
  clearTimeout(timeout)
  return [immediate, timeout].every((timer) => {
    return Object.getOwnPropertySymbols(timer).some(({ description }) => /async_?id/i.test(description ?? ''))
  })
}

/**
 * A new channel each time, since one port delivers many messages in a single turn.
 * @type {Schedule}
 */
function afterMessage (callback) {
  const { port1, port2 } = new MessageChannel()
  port1.once('message', () => {
    port1.close()
    callback()
  })
  port2.postMessage(null)
}

/** @returns {{ nextTurn: Schedule, afterPause: Schedule }} */
function realTurns () {
  if (!timersAreReal()) return { nextTurn: afterMessage, afterPause: afterMessage }
  return { nextTurn: setImmediate, afterPause: (callback) => setTimeout(() => setImmediate(callback), 1) }
}

module.exports = { realTurns }
