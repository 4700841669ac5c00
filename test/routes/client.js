'use strict'

// Serves on loopback and asks, inside the child process.

const { once } = require('node:events')
const http = require('node:http')
const http2 = require('node:http2')

/** Listens unless the server already does. `ask('POST /path', { headers, body })` gives the status. */
async function connect(server) {
  if (!server.listening) await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  const agent = new http.Agent({ keepAlive: true })
  const session = server.updateSettings && http2.connect(`http://127.0.0.1:${port}`)

  function ask(line, { headers, body } = {}) {
    const [method, path] = line.split(' ')
    return new Promise((resolve, reject) => {
      const request = session
        ? session.request({ ':method': method, ':path': path, ...headers }, { endStream: body === undefined })
        : http.request({ host: '127.0.0.1', port, method, path, headers, agent })
      request.on('error', reject).on('response', (response) => {
        const stream = session ? request : response
        stream.resume().on('end', () => resolve(response.statusCode ?? response[':status']))
      })
      if (!request.writableEnded) request.end(body)
    })
  }

  function close() {
    agent.destroy()
    session?.close()
    server.close()
  }
  return { ask, close, port, session }
}

/** Each route's `[requests, errors]`, once the figures have caught up. */
async function counts(loopscope) {
  await new Promise((resolve) => setTimeout(resolve, 20))
  await loopscope.measure(() => {})
  return Object.fromEntries(loopscope.metrics().routes.map(({ route, requests, errors }) => [route, [requests, errors]]))
}

/** Sends the requests one after another, and gives the counts. */
async function countsAfter(loopscope, server, lines) {
  const { ask, close } = await connect(server)
  for (const line of lines) await ask(line)
  close()
  return counts(loopscope)
}

/** Holds the thread by waiting. On a busy machine a spin is starved, and such a stall is blamed on nobody. */
function block(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
}

module.exports = { block, connect, counts, countsAfter }
