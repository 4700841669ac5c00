'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('./support')

const answered = (statuses) => ({ statuses, errors: 0, abandoned: 0 })
const outcomes = (routes) => Object.fromEntries(routes.map(({ route, statuses, errors, abandoned }) => [route, { statuses, errors, abandoned }]))

/** Each route's client leaves at the moment that its handler chooses. */
async function endings({ loopscope, sleep }, protocol) {
  const { once } = require('node:events')
  let leave
  const handlers = {
    refused: (res) => res.writeHead(401).end(),
    failed: (res) => res.writeHead(503).end(),
    silent: () => leave(),
    half(res) {
      res.writeHead(200, { 'content-length': 10 }).write('half')
      setTimeout(leave, 20)
    },
    async events(res) {
      await sleep(30)
      res.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: 1\n\n')
      setTimeout(leave, 600)
    },
    briefEvents(res) {
      res.setHeader('Content-Type', 'text/event-stream; charset=utf-8')
      res.write('data: 1\n\n')
      setTimeout(leave, 5)
    },
    // Last, since it uses up an HTTP/2 session's memory.
    large(res) {
      res.end(Buffer.alloc(50e6))
      setTimeout(leave, 20)
    },
  }
  const server = require(protocol).createServer((req, res) => loopscope.withRoute(req.url.slice(1), () => handlers[req.url.slice(1)](res)))
  const { port, session, close } = await require('./client').connect(server)
  for (const name of Object.keys(handlers)) {
    const request = session?.request({ ':path': `/${name}` }) ?? require('node:http').get({ host: '127.0.0.1', port, path: `/${name}`, agent: false })
    leave = () => session ? request.close(require('node:http2').constants.NGHTTP2_CANCEL) : request.destroy()
    request.on('error', () => {}).on('response', (response) => {
      if (!session) response.on('error', () => {})
      if (name !== 'large') (session ? request : response).resume()
    })
    await once(request, 'close').catch(() => {})
  }
  close()
  do await sleep(50); while (loopscope.metrics().routes.filter(({ requests }) => requests).length < Object.keys(handlers).length)
  return loopscope.metrics().routes
}

for (const protocol of ['http', 'http2']) {
  test(`${protocol}: errors are 500 and above and no status at all, and an event stream ends with its headers`, async () => {
    const routes = await run(endings, { input: protocol })
    assert.deepEqual(outcomes(routes), {
      refused: answered({ 401: 1 }),
      failed: { statuses: { 503: 1 }, errors: 1, abandoned: 0 },
      silent: { statuses: { none: 1 }, errors: 1, abandoned: 0 },
      half: { statuses: { 200: 1 }, errors: 0, abandoned: 1 },
      large: { statuses: { 200: 1 }, errors: 0, abandoned: 1 },
      events: answered({ 200: 1 }),
      briefEvents: answered({ 200: 1 }),
    })
    const { maxMs } = routes.find(({ route }) => route === 'events').duration
    assert.ok(maxMs > 25 && maxMs < 600, `${maxMs} ms`)
  })
}

test('a client that leaves with every byte abandons nothing, and one that lacks a byte does, also on a reused connection', async () => {
  const routes = await run(async ({ loopscope }) => {
    const { once } = require('node:events')
    const { port, close } = await require('./client').connect(require('node:http').createServer((req, res) => {
      loopscope.withRoute(req.url, () => {
        if (req.url === '/first') res.end('x'.repeat(500))
        else res.writeHead(200, { 'content-length': req.url === '/whole' ? 4 : 5 }).write('body')
      })
    }))
    for (const path of ['/whole', '/short']) {
      const socket = require('node:net').connect(port, '127.0.0.1')
      for (const each of ['/first', path]) await once(socket.write(`GET ${each} HTTP/1.1\r\nHost: a\r\n\r\n`) && socket, 'data')
      await once(socket.end(), 'close')
    }
    close()
    await require('./client').counts(loopscope)
    return loopscope.metrics().routes
  })
  assert.deepEqual(outcomes(routes), {
    '/first': answered({ 200: 2 }), '/whole': answered({ 200: 1 }), '/short': { statuses: { 200: 1 }, errors: 0, abandoned: 1 },
  })
})

test('the status is the one that was sent, whatever is assigned afterwards', async () => {
  const [route] = await run(async ({ loopscope }) => {
    const server = require('node:http').createServer((req, res) => { res.writeHead(302).end().statusCode = 500 })
    await require('./client').countsAfter(loopscope, server, ['GET /'])
    return loopscope.metrics().routes
  })
  assert.deepEqual([route.statuses, route.errors], [{ 302: 1 }, 0])
})

test('a connection that a handler upgrades is neither open nor an error, and an upgrade that hangs is both', async () => {
  const { during, after } = await run(async ({ loopscope, sleep }) => {
    const { port, close } = await require('./client').connect(require('node:http').createServer((req) => loopscope.withRoute(req.url, () => {
      if (req.url === '/taken') req.socket.on('data', () => {}).write('HTTP/1.1 101 Switching Protocols\r\n\r\n')
    })))
    const sockets = ['/taken', '/hung'].map((path) => {
      const socket = require('node:net').connect(port, '127.0.0.1').resume()
      socket.write(`GET ${path} HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n`)
      return socket
    })
    const until = async (count) => {
      do await sleep(50); while (loopscope.metrics().routes.filter(({ requests }) => requests).length < count)
      return loopscope.metrics().routes
    }
    const during = await until(1)
    for (const socket of sockets) socket.destroy()
    close()
    return { during, after: await until(2) }
  })
  assert.deepEqual(Object.fromEntries(during.map(({ route, open }) => [route, open])), { '/taken': 0, '/hung': 1 })
  assert.deepEqual(outcomes(after), { '/taken': answered({ 101: 1 }), '/hung': { statuses: { none: 1 }, errors: 1, abandoned: 0 } })
})

test('HTTP/2: a request that is refused ends while its client still uploads, and is counted among all requests', async () => {
  const { routes, requests } = await run(async ({ loopscope, sleep }) => {
    const server = require('node:http2').createServer((req, res) => res.writeHead(401).end())
    const { session, close } = await require('./client').connect(server)
    const upload = session.request({ ':path': '/', ':method': 'POST' }).resume()
    upload.write('x')
    do await sleep(20); while (!loopscope.metrics().routes[0]?.requests)
    const metrics = loopscope.metrics()
    upload.end()
    close()
    return metrics
  })
  assert.deepEqual([outcomes(routes), requests], [{ '(unmatched)': answered({ 401: 1 }) }, 1])
})
