'use strict'

// Keeps open requests on their HTTP/1 socket or HTTP/2 stream. A socket has several only if its client pipelines.

const { Adopting } = require('./own-fields')

/** @typedef {import('./requests').Request} Request */

/** A private field, so that neither the application nor its logger sees it. A WeakMap would cost far more. */
class Carrier extends Adopting {
  /** @type {Request | null} */
  #newest = null

  /** @type {(carrier: object) => Request | null} */
  static newestOn (carrier) {
    return #newest in carrier ? carrier.#newest : null
  }

  /** @type {(carrier: object) => boolean} whether it is new to us */
  static adopt (carrier) {
    if (#newest in carrier) return false
    void new Carrier(carrier)
    return true
  }

  /** @param {Request} request its carrier has been adopted */
  static attach (request) {
    request.earlier = request.carrier.#newest
    if (request.earlier !== null) request.earlier.later = request
    request.carrier.#newest = request
  }

  /** @param {Request} request */
  static detach (request) {
    const { carrier, earlier, later } = request
    if (earlier !== null) earlier.later = later
    if (later !== null) later.earlier = earlier
    else carrier.#newest = earlier
    request.earlier = request.later = null
  }
}

const { newestOn, adopt, attach, detach } = Carrier

/** @type {(carrier: object | null | undefined, message: object) => Request | null} */
function requestOn (carrier, message) {
  let request = carrier ? newestOn(carrier) : null
  while (request !== null && request.message !== message) request = request.earlier
  return request
}

/**
 * Node warns of an eleventh listener, and ours must not take one of the application's ten places.
 * @type {(emitter: import('node:events').EventEmitter, event: string, listener: (this: any) => void) => void}
 */
function listenBeyondLimit (emitter, event, listener) {
  const limit = emitter.getMaxListeners()
  if (limit > 0) emitter.setMaxListeners(limit + 1)
  emitter.on(event, listener)
}

module.exports = { requestOn, adopt, attach, detach, listenBeyondLimit }
