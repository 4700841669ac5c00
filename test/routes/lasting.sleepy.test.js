'use strict'

// Requests whose head or end has no sign of its own.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('./support')

const pick = (routes, ...fields) => Object.fromEntries(routes.map((each) => [each.route, fields.map((field) => each[field])]))

test('a Koa request that has a body is unanswered until its head is sent', async () => {
  const routes = await run(async ({ loopscope, sleep }) => {
    const app = new (require('koa'))().use((ctx) => loopscope.withRoute(ctx.path, async () => {
      ctx.body = 'x'
      if (ctx.query.stream) {
        const body = ctx.body = new (require('node:stream').PassThrough)()
        ctx.type = 'text/event-stream'
        setTimeout(() => body.write('data: 1\n\n'), 600)
      }
      if (ctx.query.hang) await new Promise(() => {})
    }))
    const { ask } = await require('./client').connect(require('node:http').createServer(app.callback()))
    for (const path of ['/hangs', '/hangs', '/streams']) await ask(`GET ${path}`)
    for (const path of ['/hangs?hang=1', '/streams?stream=1']) ask(`GET ${path}`)
    await sleep(3000)
    setImmediate(process.exit)
    return loopscope.metrics().routes
  }, { options: { hangAfterMs: 500 } })
  const { '/hangs': hangs, '/streams': streams } = pick(routes, 'requests', 'open', 'unanswered')
  assert.deepEqual([hangs, streams], [[2, 1, 1], [2, 0, 0]])
})

test('pipelined requests are answered by their own heads, and end with their connection', async () => {
  const routes = await run(async ({ loopscope, sleep }) => {
    const handlers = {
      '/closes': (res) => setTimeout(() => res.setHeader('connection', 'close').end(), 500),
      '/first': (res) => setTimeout(() => res.end(), 60),
      '/download?long': (res) => setTimeout(() => res.write('a'), 10),
    }
    const { port, ask } = await require('./client').connect(require('node:http').createServer((req, res) => {
      loopscope.withRoute(req.url.split('?')[0], () => handlers[req.url]?.(res) ?? res.end())
    }))
    await ask('GET /download')
    for (const paths of [['/closes', '/behind'], ['/first', '/download?long', '/last']]) {
      require('node:net').connect(port, '127.0.0.1').resume().write(paths.map((path) => `GET ${path} HTTP/1.1\r\nHost: x\r\n\r\n`).join(''))
    }
    await sleep(1400)
    setImmediate(process.exit)
    return loopscope.metrics().routes
  }, { options: { hangAfterMs: 300 } })
  const { '/behind': behind, '/download': download } = pick(routes, 'requests', 'errors', 'open', 'unanswered')
  assert.deepEqual([behind, download], [[1, 1, 0, 0], [1, 0, 1, 0]])
})

test('an HTTP/2 download that its client resets late has ended', async () => {
  const routes = await run(async ({ loopscope, sleep }) => {
    const server = require('node:http2').createServer().on('stream', (stream, headers) => loopscope.withRoute(headers[':path'], () => {
      stream.on('error', () => {}).respond()
      stream[headers[':path'].slice(1)](Buffer.alloc(8e6))
    }))
    const { session } = await require('./client').connect(server)
    const downloads = ['/end', '/write'].map((path) => session.request({ ':path': path }).on('error', () => {}))
    await sleep(600)
    for (const download of downloads) download.close()
    await sleep(2400)
    setImmediate(process.exit)
    return loopscope.metrics().routes
  })
  const { '/end': ended, '/write': written } = pick(routes, 'requests', 'open', 'abandoned')
  // After end(), Node 26 shows no difference between a reset without an error and a whole response.
  assert.deepEqual([ended.slice(0, 2), written], [[1, 0], [1, 0, 1]])
})

test('under load, a promise that a handler settles does not take on its request', async () => {
  const counts = await run(async ({ loopscope }) => {
    const turns = async (count) => { while (count--) await new Promise(setImmediate) }
    const waiting = []
    for (let worker = 0; worker < 50; worker++) {
      const wait = () => new Promise((resolve) => waiting.push(resolve)).then((res) => loopscope.withRoute('background', () => setImmediate(() => res.end())))
      if (worker % 2 === 0) wait()
      else Promise.resolve().then(() => queueMicrotask(wait))
    }
    const client = require('./client')
    const { ask, close } = await client.connect(require('node:http').createServer((req, res) => {
      loopscope.withRoute('request', () => waiting.pop()(res))
    }))
    for (let request = 0; request < 50; request++) await turns(request ? 200 : 20_000).then(() => ask('GET /'))
    close()
    return client.counts(loopscope)
  })
  assert.deepEqual([counts.request, counts.background], [[50, 0], [50, 0]])
})

test('under load, nor does it after a job, before a pipelined request, or ahead of a late body', async () => {
  const counts = await run(async ({ loopscope, sleep }) => {
    const turns = async (count) => { while (count--) await new Promise(setImmediate) }
    const waiting = []
    for (let worker = 0; worker < 60; worker++) {
      new Promise((resolve) => waiting.push(resolve)).then(() => loopscope.withRoute('background', () => {}))
    }
    const client = require('./client')
    const { port, close } = await client.connect(require('node:http').createServer((req, res) => {
      if (req.url === '/body') req.on('data', () => waiting.pop()())
      else if (req.method === 'GET') waiting.pop()()
      if (req.url === '/job') loopscope.job('job', () => {})
      req.resume().on('end', () => setImmediate(() => res.end()))
    }))
    const socket = require('node:net').connect(port, '127.0.0.1').setNoDelay().resume()
    const [get, post] = [(path) => `GET ${path} HTTP/1.1\r\nHost: x\r\n\r\n`, (path) => `POST ${path} HTTP/1.1\r\nHost: x\r\nContent-Length: 1\r\n\r\n`]
    await turns(20_000)
    for (let round = 0; round < 20; round++) {
      for (const text of [get('/job'), `${get('/')}${post('/')}.`, post('/body'), '.']) await turns(500).then(() => socket.write(text))
    }
    await sleep(100)
    socket.destroy()
    close()
    return client.counts(loopscope)
  })
  assert.deepEqual(counts, { '(unmatched)': [80, 0], background: [60, 0], job: [20, 0] })
})
