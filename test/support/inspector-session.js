'use strict'

// A DevTools protocol client, for a child process that listens on loopback.

const { EventEmitter, once } = require('node:events')
// Node 18 and 20 have no WebSocket of their own.
const { WebSocket } = require('ws')

/** The session emits each notification under its method's name. */
async function openSession(url) {
  const socket = new WebSocket(url)
  const session = new EventEmitter()
  let lastId = 0
  socket.on('message', (data) => {
    const { id, method, params, ...answer } = JSON.parse(data)
    session.emit(method ?? id, params ?? answer)
  })
  socket.on('close', () => session.emit('error', new Error('the inspected process closed the session')))
  await once(socket, 'open')

  return Object.assign(session, {
    async post(method, params) {
      socket.send(JSON.stringify({ id: ++lastId, method, params }))
      const [{ result, error }] = await once(session, lastId)
      if (error) throw new Error(`${method}: ${error.message}`)
      return result
    },
    close: () => socket.removeAllListeners('close').close(),
  })
}

module.exports = { openSession }
