'use strict'

// Things that requests share keep the context of whichever came first. Here that is /innocent, which does no work.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('./support')

const ROUNDS = 4

async function share({ loopscope, sleep, settle }, { thing, rounds }) {
  const { block, connect } = require('./client')
  const net = require('node:net')
  const echo = await connect(net.createServer((socket) => socket.unref().pipe(socket)))
  const waiting = []
  let connection, refreshing, onArrival
  function query(callback) {
    connection ??= net.connect(echo.port, '127.0.0.1').unref().on('data', ({ length }) => waiting.splice(0, length).forEach((reply) => reply()))
    waiting.push(callback)
    connection.write('?')
  }
  const limit = require('p-limit')(1)
  const queue = require('async').queue((job, done) => job(done))
  async function refreshKeys() {
    for (let round = 0; round < rounds; round++) await sleep(120).then(() => block(80))
  }
  const jobs = []
  const ownLimit = (job) => new Promise((resolve) => jobs.push(() => job().then(resolve).finally(() => jobs.shift() && jobs[0]?.())) === 1 && jobs[0]())
  const ownQueue = (job, callback) => jobs.push(() => job(() => callback() && jobs.shift() && jobs[0]?.())) === 1 && jobs[0]()
  const staysOpen = (limit) => async (res) => res.end(await limit(() => sleep(100)).then(() => sleep(300)))
  async function resumingJob() {
    await sleep(1)
    block(80)
    await sleep(1)
  }
  const [innocent, guilty] = {
    connection: [(res) => query(() => setTimeout(() => res.end(), 200)), (res) => query(() => res.end(block(80)))],
    'p-limit': [
      async (res) => res.end(await limit(() => sleep(100))),
      async (res) => res.end(await limit(() => block(80)).then(() => sleep(5))),
    ],
    'p-limit that awaits': [staysOpen(limit), async (res) => res.end(await limit(resumingJob))],
    "the application's own limiter": [staysOpen(ownLimit), async (res) => res.end(await ownLimit(resumingJob))],
    'async.queue': [
      (res) => queue.push((done) => setTimeout(done, 100), () => setTimeout(() => res.end(), 5)),
      (res) => queue.push((done) => setTimeout(done, 5, block(80)), () => res.end()),
    ],
    "the application's own queue of callbacks": [
      (res) => ownQueue((done) => setTimeout(done, 100), () => res.end()),
      (res) => ownQueue((done) => setTimeout(done, 5, block(80)), () => res.end()),
    ],
    'background loop': [(res) => res.end(void (refreshing ??= refreshKeys())), (res) => setTimeout(() => res.end(), 100)],
  }[thing]
  const app = require('express')().get('/innocent', (req, res) => onArrival(void innocent(res))).get('/guilty', (req, res) => guilty(res))
  const { ask, close } = await connect(require('node:http').createServer(app))
  const askAs = (id) => ask(`GET /${id.split(' ')[0]}`, { headers: { 'x-request-id': id } })
  for (let round = 0; round < rounds; round++) {
    const arrival = new Promise((resolve) => (onArrival = resolve))
    await Promise.all([askAs('innocent'), arrival.then(() => sleep(30)).then(() => askAs(`guilty ${round}`))])
  }
  await refreshing
  await settle()
  close()
  echo.close()
  const { stalls, routes } = loopscope.metrics()
  return {
    stalls: stalls.recent.filter(({ stack }) => stack?.some((frame) => frame.function === 'block')).map(({ route, requestId }) => [route, requestId]),
    innocentMs: routes.find(({ route }) => route === 'GET /innocent').loopMs,
  }
}

for (const routes of [true, 'async-hooks']) {
  const play = async (thing) => {
    const { stalls, innocentMs } = await run(share, { input: { thing, rounds: ROUNDS }, options: { routes } })
    assert.equal(stalls.length, ROUNDS)
    assert.ok(innocentMs < 60, `the innocent route has ${innocentMs} ms`)
    return stalls
  }

  for (const thing of ['p-limit', 'p-limit that awaits', "the application's own limiter", 'async.queue', "the application's own queue of callbacks"]) {
    test(`a job of ${thing} is not charged to the request before it, with routes: ${routes}`, async () => {
      for (const [route, requestId] of await play(thing)) assert.match(`${route} ${requestId}`, /^(null|GET \/guilty) (null|guilty \d)$/)
    })
  }

  test(`a loop that a request has started is nobody's, with routes: ${routes}`, async () => {
    assert.deepEqual(await play('background loop'), Array(ROUNDS).fill([null, null]))
  })

  test(`a connection's callback is not its opener's, and soon is the request's that it answers, with routes: ${routes}`, async () => {
    assert.deepEqual(await play('connection'), [[null, null], [null, null], ['GET /guilty', 'guilty 2'], ['GET /guilty', 'guilty 3']])
  })
}

test("a job of p-limit does not give its stall the id of its route's earlier request", async () => {
  const stalls = await run(async ({ loopscope, sleep, settle }) => {
    const { block, connect } = require('./client')
    const limit = require('p-limit')(1)
    async function hash(isSlow) {
      await sleep(60)
      if (isSlow) block(120)
    }
    const app = require('express')().get('/login', async (req, res) => {
      await limit(() => hash(req.headers['x-request-id'] === 'second'))
      await sleep(400)
      res.end()
    })
    const { ask, close } = await connect(require('node:http').createServer(app))
    const askAs = (id) => ask('GET /login', { headers: { 'x-request-id': id } })
    await Promise.all([askAs('first'), sleep(20).then(() => askAs('second'))])
    await settle()
    close()
    const isSlow = ({ durationMs, stack }) => durationMs >= 120 && stack?.some((frame) => frame.function === 'block')
    return loopscope.metrics().stalls.recent.filter(isSlow).map(({ route, requestId }) => [route, requestId])
  })
  assert.deepEqual(stalls, [['GET /login', null]])
})

test("a handler's stall keeps its request while a request of a seldom used route waits beside it", async () => {
  const stalls = await run(async ({ loopscope, sleep, settle }) => {
    const { block, connect } = require('./client')
    let onArrival, onNeighbour
    const app = require('express')().get('/neighbour', (req, res) => onNeighbour(res)).get('/slow', async (req, res) => {
      const neighbour = await new Promise((resolve) => onArrival(void (onNeighbour = resolve)))
      await sleep(5)
      block(80)
      await sleep(5)
      neighbour.end()
      res.end()
    })
    const { ask, close } = await connect(require('node:http').createServer(app))
    for (const id of ['first', 'second']) {
      const arrival = new Promise((resolve) => (onArrival = resolve))
      await Promise.all([ask('GET /slow', { headers: { 'x-request-id': id } }), arrival.then(() => ask('GET /neighbour'))])
      await sleep(300)
    }
    await settle()
    close()
    return loopscope.metrics().stalls.recent.filter(({ stack }) => stack?.some((frame) => frame.function === 'block')).map(({ route, requestId }) => [route, requestId])
  })
  assert.deepEqual(stalls, [['GET /slow', 'first'], ['GET /slow', 'second']])
})

test('work for a batch does not go to the route that happens to be answered first', async () => {
  const stalls = await run(async ({ loopscope, sleep, settle }) => {
    const { block, connect } = require('./client')
    const waiting = []
    const join = async (req, res) => res.end(await new Promise((resolve) => waiting.push(resolve)))
    const { ask, close } = await connect(require('node:http').createServer(require('express')().get('/a', join).get('/b', join)))
    function flush() {
      if (waiting.length < 2) return
      block(60)
      for (const resolve of waiting.splice(0)) resolve()
    }
    setInterval(flush, 10).unref()
    for (let round = 0; round < 9; round++) await Promise.all([ask('GET /a'), sleep(5).then(() => ask('GET /b'))])
    await settle()
    close()
    return loopscope.metrics().stalls.recent.filter(({ stack }) => stack?.some((frame) => frame.function === 'block')).map(({ route }) => route)
  })
  assert.deepEqual([...new Set(stalls)], [null])
})
