'use strict'

// Finds Node's HTTP servers and their requests through diagnostics_channel.

const diagnosticsChannel = require('node:diagnostics_channel')
const { watchFrameworks } = require('./frameworks')
const { guarded } = require('./guarded')
const { createHttp1 } = require('./http1')
const { createHttp2 } = require('./http2')
const { createRequests } = require('./requests')

/** @typedef {import('node:events').EventEmitter} Emitter */
/**
 * @typedef {object} Servers
 * @property {(server: any) => void} meet
 * @property {(server: Emitter, event: string, listener: (...args: any[]) => void) => void} listen once, before all others
 */

/**
 * @param {import('../native').Native} native
 * @param {ReturnType<typeof import('./names').createNames>} names
 * @param {import('./context').Context} context
 * @param {import('./calls').Calls} calls
 */
function watchServers (native, names, context, calls) {
  /** @type {WeakMap<object, Set<string>>} the events that we listen to */
  const known = new WeakMap()
  /** @type {Set<{ server: WeakRef<Emitter>, event: string, listener: (...args: any[]) => void }>} */
  const listening = new Set()

  /** @type {Servers} */
  const servers = {
    meet (server) {
      if (!server || known.has(server)) return
      known.set(server, new Set())
      frameworks.look()
      // Node 18 and 20 publish no streams, and later versions do so a tick before the handler runs.
      if (typeof server.updateSettings === 'function') servers.listen(server, 'stream', onStream)
    },

    listen (server, event, listener) {
      servers.meet(server)
      if (known.get(server)?.has(event)) return
      known.get(server)?.add(event)
      for (const each of listening) if (!each.server.deref()) listening.delete(each)
      listening.add({ server: new WeakRef(server), event, listener })
      server.prependListener(event, listener)
    },
  }

  /** @param {any} message Node's request, of HTTP/1 or of HTTP/2's compatibility API */
  const requestOf = (message) => http1.requestOf(message) ?? (message.httpVersionMajor === 2 && message.stream ? requests.on(message.stream, message.stream) : null)

  const frameworks = watchFrameworks(calls, names, requestOf, (request) => requests.noteSpan(request))
  const requests = createRequests(native, calls, context, frameworks.follow)
  const http1 = createHttp1(calls, requests, context, servers)
  const http2 = createHttp2(calls, requests, context)
  const onStream = guarded(http2.onStream)

  /** @type {[string, (message: any) => void][]} */
  const subscriptions = [
    ['http.server.request.start', http1.onRequest],
    ['http.server.response.finish', http1.onFinish],
    ['net.server.socket', guarded((/** @type {any} */ { socket }) => { if (socket.server?.updateSettings) servers.meet(socket.server) })],
    ['http2.server.stream.start', guarded((/** @type {any} */ { stream }) => servers.meet(stream.session?.server))],
  ]
  for (const [name, subscriber] of subscriptions) diagnosticsChannel.subscribe(name, subscriber)

  return {
    requests,

    stop () {
      for (const [name, subscriber] of subscriptions) diagnosticsChannel.unsubscribe(name, subscriber)
      for (const { server, event, listener } of listening) server.deref()?.off(event, listener)
      requests.stop()
      for (const each of [http1, http2, frameworks]) each.stop()
    },
  }
}

module.exports = { watchServers }
