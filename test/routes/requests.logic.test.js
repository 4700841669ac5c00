'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { UNMATCHED, createNames } = require('../../lib/routes/names')
const { idsOf } = require('../../lib/routes/ids')
const { TokenTable } = require('../../lib/routes/token-table')
const { launch, run } = require('./support')

test('names are capped, cut, and announced once in the order of their indexes', () => {
  const announced = []
  const names = createNames((name) => announced.push(name))
  for (let method = 0; method < 1000; method++) assert.equal(names.ofPattern(`M${method}`, '/any'), 1)
  assert.equal(announced[names.ofName('x'.repeat(5000))], 'x'.repeat(200))
  for (let n = 0; n < 1000; n++) assert.equal(announced[names.ofPattern('GET', `/${n}`)], n < 96 ? `GET /${n}` : '(other)')
  assert.equal(announced[UNMATCHED], '(unmatched)')
  assert.deepEqual([announced[1], announced.length, new Set(announced).size], ['OTHER /any', 100, 100])
})

test('a request id is cut, and a trace id must be one', () => {
  const id = '4bf92f3577b34da6a3ce929d0e0e4736'
  const traceparent = `00-${id}-00f067aa0ba902b7-01`
  const spanOf = (traceId, traceFlags = 1) => ({ spanContext: () => ({ traceId, traceFlags }) })
  assert.equal(idsOf(undefined, { 'x-request-id': 'r'.repeat(9000) }).requestId, 'r'.repeat(128))
  assert.deepEqual(idsOf(undefined, {}), { requestId: null, traceId: null, isSampled: false })
  assert.deepEqual(idsOf(spanOf('a'.repeat(32), 0), { traceparent }), { requestId: null, traceId: 'a'.repeat(32), isSampled: false })
  assert.deepEqual(idsOf(spanOf('0'.repeat(32), 0), { traceparent }), { requestId: null, traceId: id, isSampled: true })
  assert.equal(idsOf(undefined, { traceparent: traceparent.replace(/01$/, '02') }).isSampled, false)
  for (const bad of [undefined, id, `${traceparent}x`, traceparent.replace(id, '0'.repeat(32)), traceparent.replace('00', 'ff')]) {
    assert.equal(idsOf(undefined, { traceparent: bad }).traceId, null)
  }
})

test('the table of open requests agrees with a Map, however long some stay open', () => {
  const [table, open] = [new TokenTable(), new Map()]
  let seed = 1
  const below = (limit) => (seed = seed * 48_271 % 2_147_483_647) % limit
  for (let token = 1; token < 50_000; token++) {
    open.set(token, { token })
    table.add(open.get(token))
    const other = token - below(below(2) ? 3 : 5000)
    assert.equal(table.get(other), open.get(other))
    assert.equal(table.delete(open.get(other) ?? { token: other }), open.delete(other))
    assert.equal(table.size, open.size)
  }
  assert.deepEqual(new Set(table.takeAll()), new Set(open.values()))
  assert.equal(table.size, 0)
})

test('finished requests and their connections die young', async () => {
  const { promoted, carried } = await run(async () => {
    const { Duplex } = require('node:stream')
    const oldBytes = () => require('node:v8').getHeapSpaceStatistics().find((each) => each.space_name === 'old_space').space_used_size
    const [REQUESTS, SLOTS] = [4000, 2000]
    const server = require('node:http').createServer((req, res) => {
      req.session = Array(SLOTS).fill(0)
      setImmediate(() => res.end())
    })
    const ask = () => new Promise((resolve) => {
      const socket = new Duplex({ read() {}, write: (chunk, encoding, done) => done() })
      server.emit('connection', socket.on('close', resolve).on('finish', () => socket.destroy()))
      socket.push('GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n')
    })
    const askMany = () => Promise.all(Array.from({ length: 8 }, async () => {
      for (let n = 0; n < REQUESTS / 8; n++) await ask()
    }))
    await askMany()
    // Whatever holds the open requests is now in the old generation, as after any idle moment.
    globalThis.gc()
    globalThis.gc()
    const before = oldBytes()
    await askMany()
    return { promoted: oldBytes() - before, carried: REQUESTS * SLOTS * 8 }
  }, { execArgv: ['--expose-gc', '--initial-old-space-size=500'] })
  assert.ok(promoted < carried / 5, `${promoted} of ${carried} bytes`)
})

test('a connection that stays open holds none of its finished requests', async () => {
  const alive = await run(async ({ sleep }) => {
    const seen = []
    const server = require('node:http').createServer((req, res) => {
      seen.push(new WeakRef(req))
      res.end()
    })
    const { ask, close } = await require('./client').connect(server)
    for (let n = 0; n < 3; n++) await ask('GET /')
    await sleep(20)
    globalThis.gc()
    close()
    // Node itself may hold the latest.
    return seen.slice(0, -1).filter((each) => each.deref()).length
  }, { execArgv: ['--expose-gc'] })
  assert.equal(alive, 0)
})

test('aborted requests count once, as errors, and are released, pipelined ones too', async () => {
  const { counts, alive } = await run(async ({ loopscope, sleep }) => {
    const { connect, counts } = require('./client')
    const [seen, late] = [[], []]
    const server = require('node:http').createServer((req, res) => loopscope.withRoute('held', () => {
      seen.push(new WeakRef(req))
      late.push(() => res.end())
    }))
    const { port, close } = await connect(server)
    const socket = require('node:net').connect(port, '127.0.0.1')
    socket.write(`${'GET / HTTP/1.1\r\nHost: a\r\n\r\n'.repeat(20)}POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf`)
    while (seen.length < 21) await sleep(5)
    socket.destroy()
    while (!(await counts(loopscope)).held?.[0]);
    late.splice(0).forEach((answer) => answer())
    close()
    const result = await counts(loopscope)
    globalThis.gc()
    return { counts: result, alive: seen.filter((each) => each.deref()).length }
  }, { execArgv: ['--expose-gc'] })
  assert.deepEqual(counts, { held: [21, 21] })
  assert.equal(alive, 0)
})

test('HTTP/2 streams count by their status, and a cancelled one as an error', async () => {
  const counts = await run(async ({ loopscope, sleep }) => {
    const { connect, counts } = require('./client')
    let isHeld = false
    const server = require('node:http2').createServer().on('stream', (stream, { ':path': path }) => {
      loopscope.withRoute(path, () => {
        if (path === '/held') isHeld = true
        else stream.respond({ ':status': Number(path.slice(1)) }, { endStream: true })
      })
    })
    const { ask, close, session } = await connect(server)
    await Promise.all(['GET /200', 'GET /503', 'HEAD /200', 'GET /404'].map((line) => ask(line)))
    const held = session.request({ ':path': '/held' })
    while (!isHeld) await sleep(5)
    held.close(require('node:http2').constants.NGHTTP2_CANCEL)
    await ask('GET /200')
    close()
    return counts(loopscope)
  })
  assert.deepEqual(counts, { '/200': [3, 0], '/503': [1, 1], '/404': [1, 0], '/held': [1, 1] })
})

async function listenersAtTheLimit({ sleep }, protocol) {
  const [warnings, onSockets] = [[], []]
  process.on('warning', ({ message }) => warnings.push(message))
  const fill = (emitter, event, count) => { for (let n = 0; n < count; n++) emitter.on(event, () => {}) }
  const server = require(protocol).createServer()
  if (protocol === 'http2') {
    server.on('stream', (stream) => {
      for (const event of ['close', 'end', 'finish']) fill(stream, event, 10 - (event === 'close' ? 0 : 1))
      stream.resume().respond({}, { endStream: true })
    })
  } else {
    server.on('request', (req, res) => {
      fill(req, 'end', 9)
      fill(res, 'close', 10)
      onSockets.push(req.socket.eventNames().map((event) => [event, req.socket.listenerCount(event)]))
      req.resume().on('close', () => res.end())
    })
  }
  const { ask, close } = await require('./client').connect(server)
  for (let n = 0; n < 2; n++) await ask('POST /', { body: 'x' })
  close()
  await sleep(10)
  return { warnings, onSockets }
}

for (const input of ['http', 'http2']) {
  test(`${input}: a socket gets no listener, and the application keeps all ten places on a request and a response`, async () => {
    const [on, off] = await Promise.all([{}, { LOOPSCOPE: 'off' }].map((env) => run(listenersAtTheLimit, { input, env })))
    assert.deepEqual(on, off)
    assert.deepEqual(on.warnings, [])
  })
}

test('a response has the properties that it would have had, and whoever reads or wraps them changes no status', async () => {
  const main = async ({ loopscope }) => {
    const { OutgoingMessage, createServer } = require('node:http')
    const seen = []
    const readAll = (res) => { const keys = []; for (const key in res) keys.push([key, typeof res[key] === 'function']); seen.push(keys.sort()) }
    const { ask, close } = await require('./client').connect(createServer((req, res) => {
      const inherited = res._storeHeader
      seen.push(inherited === OutgoingMessage.prototype._storeHeader)
      if (req.url === '/wrapped') res._storeHeader = (...parts) => inherited.apply(res, parts)
      readAll(res)
      res.statusCode = 401
      res.end()
      res.statusCode = req.url === '/wrapped' ? 403 : 500
      readAll(res)
      seen.push(Object.keys(res), res._header.split('\r')[0])
    }))
    for (const line of ['GET /', 'GET /wrapped', 'GET /']) await ask(line)
    close()
    await loopscope.measure(() => {})
    return { seen, statuses: loopscope.metrics().routes?.map(({ statuses }) => statuses) }
  }
  const [on, off] = [await run(main), await run(main, { env: { LOOPSCOPE: 'off' } })]
  assert.deepEqual(on.seen, off.seen)
  assert.deepEqual(on.statuses, [{ 401: 3 }])
})

test('a socket that was sent to a child is not kept, open or counted', async () => {
  const files = { 'answer.js': "process.on('message', (_, socket) => socket.end('HTTP/1.1 200 OK\\r\\nConnection: close\\r\\n\\r\\n'))" }
  const { aliveAtOnce, alive, routes } = await run(async ({ loopscope, sleep }) => {
    const child = require('node:child_process').fork('answer.js', { execArgv: [] })
    const seen = []
    // Node's own `close()` throws on a server whose sockets were sent away.
    const { ask } = await require('./client').connect(require('node:http').createServer((req) => {
      seen.push(new WeakRef(req.socket))
      child.send('socket', req.socket)
    }).unref())
    function countAlive() {
      globalThis.gc()
      return seen.filter((each) => each.deref()).length
    }
    for (let n = 0; n < 100; n++) await ask('GET /')
    const aliveAtOnce = countAlive()
    do await sleep(100); while (loopscope.metrics().routes.some(({ open }) => open > 0))
    await sleep(300)
    child.kill()
    return { aliveAtOnce, alive: countAlive(), routes: loopscope.metrics().routes.map(({ requests }) => requests) }
  }, { files, execArgv: ['--expose-gc'] })
  assert.ok(aliveAtOnce <= 5, `${aliveAtOnce} sockets are alive after the last answer`)
  assert.ok(alive <= 1, `${alive} sockets are alive`)
  assert.deepEqual(routes.filter(Boolean), [])
})

test('a body waits for a late reader', async () => {
  const body = await run(async ({ sleep }) => {
    let body = ''
    const { ask, close } = await require('./client').connect(require('node:http').createServer(async (req, res) => {
      await sleep(30)
      req.on('data', (chunk) => (body += chunk)).on('end', () => res.end())
    }))
    await ask('POST /', { body: 'whole' })
    close()
    return body
  })
  assert.equal(body, 'whole')
})

test('`routes: false` and stop() leave nothing behind, and start() resumes with the same names', async () => {
  const { traces, off, counts, requests } = await run(async ({ loopscope }) => {
    const { connect, counts } = require('./client')
    const express = require('express')
    const [server, server2] = [
      require('node:http').createServer(express().get('/:id', (req, res) => res.end())),
      require('node:http2').createServer((req, res) => res.end()),
    ]
    const [one, two] = [await connect(server), await connect(server2)]
    const traces = []
    const trace = () => traces.push([
      'route' in express.request, server2.listenerCount('stream'),
      Object.hasOwn(require('node:http').ServerResponse.prototype, '_storeHeader'),
      require('node:diagnostics_channel').hasSubscribers('http.server.response.finish'),
    ])
    await one.ask('GET /1')
    trace()
    loopscope.start({ routes: false })
    await one.ask('GET /2')
    trace()
    const off = (await loopscope.measure(() => {})).metrics.routes
    loopscope.start({ routes: 'async-hooks' })
    await one.ask('GET /3')
    loopscope.stop()
    trace()
    loopscope.start({ routes: true })
    await one.ask('GET /4')
    one.close()
    two.close()
    return { traces, off, counts: await counts(loopscope), requests: loopscope.metrics().requests }
  })
  assert.deepEqual(traces, [[true, 2, true, true], ...Array(2).fill([false, 1, false, false])])
  assert.equal(off, null)
  assert.deepEqual(counts, { 'GET /:id': [3, 0] })
  assert.equal(requests, 4)
})

test('the option is checked', async () => {
  const errors = await run(({ loopscope }) => ['yes', 1].map((routes) => {
    try {
      return loopscope.start({ routes })
    } catch (error) {
      return String(error)
    }
  }))
  assert.deepEqual(errors, [
    "RangeError: loopscope: routes must be true, false or 'async-hooks', not 'yes'",
    "TypeError: loopscope: routes must be true, false or 'async-hooks', not 1",
  ])
})

test("with detail 'phases', routes have counts and no loop time", async () => {
  const routes = await run(async ({ loopscope }) => {
    const server = require('node:http').createServer((req, res) => loopscope.withRoute('named', () => res.end()))
    await require('./client').countsAfter(loopscope, server, ['GET /'])
    return loopscope.metrics().routes.map(({ route, requests, loopMs }) => ({ route, requests, loopMs }))
  }, { env: { LOOPSCOPE: 'phases' } })
  assert.deepEqual(routes, [{ route: 'named', requests: 1, loopMs: null }])
})

test('an error while naming a route is one warning, and the requests still count', async () => {
  const app = launch(({ loopscope }) => {
    const server = require('node:http').createServer((req, res) => {
      Object.defineProperty(req, 'route', { get() { throw new Error('planted') } })
      res.end()
    })
    return require('./client').countsAfter(loopscope, server, ['GET /', 'GET /'])
  })
  assert.deepEqual(await app.result(), { '(unmatched)': [2, 0] })
  assert.equal(app.stderr.match(/tracking of routes threw/g).length, 1)
})
