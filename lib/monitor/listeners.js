'use strict'

const { invalid } = require('../config/checks')
const { callGuarded } = require('../support/guard')

/** @typedef {'stall' | 'alert'} EventName */
/** @typedef {(payload: any) => unknown} Listener */

/** Unlike an EventEmitter, it keeps one listener's error from the others and from the application. */
function createListeners () {
  /** @type {Record<EventName, Set<Listener>>} */
  const listeners = { stall: new Set(), alert: new Set() }

  /** @type {(event: unknown, listener: unknown) => Set<Listener>} */
  function setFor (event, listener) {
    if (event !== 'stall' && event !== 'alert') throw invalid(TypeError, 'event', "'stall' or 'alert'", event)
    if (typeof listener !== 'function') throw invalid(TypeError, 'listener', 'a function', listener)
    return listeners[event]
  }

  return {
    /** @type {(event: EventName, listener: Listener) => void} */
    add: (event, listener) => { setFor(event, listener).add(listener) },
    /** @type {(event: EventName, listener: Listener) => void} */
    remove: (event, listener) => { setFor(event, listener).delete(listener) },
    /** @param {EventName} event */
    has: (event) => listeners[event].size > 0,
    /** @type {(event: EventName, payload: unknown) => void} */
    emit (event, payload) {
      for (const listener of [...listeners[event]]) callGuarded(listener, `${event} listener`, () => listener(payload))
    },
  }
}

module.exports = { createListeners }
