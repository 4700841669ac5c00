'use strict'

// Finds the open requests of an HTTP/1 socket or an HTTP/2 stream. A socket has several only if its client pipelines.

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

  /** @type {(request: Request, carrier: object) => boolean} whether this is the carrier's first request */
  static attach (request, carrier) {
    const isKnown = #newest in carrier
    const own = isKnown ? carrier : new Carrier(carrier)
    request.carrier = carrier
    request.earlier = own.#newest
    if (request.earlier !== null) request.earlier.later = request
    own.#newest = request
    return !isKnown
  }

  /** @param {Request} request */
  static detach (request) {
    const { carrier, earlier, later } = request
    if (earlier !== null) earlier.later = later
    if (later !== null) later.earlier = earlier
    else if (carrier !== null) carrier.#newest = earlier
    request.carrier = request.earlier = request.later = null
  }
}

const { newestOn, attach, detach } = Carrier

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

module.exports = { newestOn, requestOn, attach, detach, listenBeyondLimit }
