'use strict'

// The HTTP/1 sockets and HTTP/2 streams that carry requests. No Map holds them, for the reason in token-table.js.

const { guarded } = require('./guarded')
const { Adopting } = require('./own-fields')

/** @typedef {import('./requests').Request} Request */
/** @typedef {import('node:events').EventEmitter} Emitter */
/**
 * @typedef {object} Watch
 * @property {Emitter} carrier
 * @property {Request[]} open its requests, oldest first
 * @property {() => void} onClose
 * @property {number} place in the list of watches
 */

/** A private field, so that neither the application nor its logger sees it. */
class Watched extends Adopting {
  /** @type {Watch | undefined} */
  #watch

  /** @param {object} carrier */
  static get (carrier) {
    return #watch in carrier ? carrier.#watch : undefined
  }

  /** @type {(carrier: object, watch: Watch | undefined) => void} */
  static set (carrier, watch) {
    (#watch in carrier ? carrier : new Watched(carrier)).#watch = watch
  }
}

/** @param {(request: Request, failed: boolean) => void} end */
function createCarriers (end) {
  /** @type {Watch[]} */
  const watches = []

  /** @param {Watch} watch */
  function forget ({ carrier, place }) {
    const last = /** @type {Watch} */ (watches.pop())
    if (place < watches.length) watches[last.place = place] = last
    Watched.set(carrier, undefined)
  }

  return {
    /** @param {object | null | undefined} carrier */
    openOn: (carrier) => carrier ? Watched.get(carrier)?.open : undefined,

    /**
     * A pipelined response that still waits for its turn has no event of its own when the client leaves.
     * @type {(carrier: Emitter, hasFailed: (carrier: any) => boolean) => Request[]}
     */
    watch (carrier, hasFailed) {
      const onClose = guarded(() => {
        if (Watched.get(carrier) !== watch) return
        forget(watch)
        for (const request of watch.open.splice(0)) end(request, hasFailed(carrier))
      })
      /** @type {Watch} */
      const watch = { carrier, open: [], onClose, place: watches.length }
      Watched.set(carrier, watch)
      watches.push(watch)
      carrier.on('close', onClose)
      return watch.open
    },

    stop () {
      for (const { carrier, onClose } of watches.splice(0)) Watched.set(carrier.off('close', onClose), undefined)
    },
  }
}

module.exports = { createCarriers }
