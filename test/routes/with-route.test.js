'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { NOISE_MS, between } = require('../support/expect')
const { randomJobs } = require('./random-jobs')
const { launch, run } = require('./support')

test('a job lasts until it returns, throws or settles', async () => {
  const { counts, tookMs, durationMs } = await run(async ({ loopscope, sleep }) => {
    const { withRoute } = loopscope
    withRoute('sync', () => {})
    require('node:assert').throws(() => withRoute('sync', () => { throw new Error('planted') }), /planted/)
    await withRoute('outer', () => withRoute('inner', async () => { throw new Error('planted') })).catch(() => {})
    const start = performance.now()
    await withRoute('slow', () => sleep(50))
    const tookMs = performance.now() - start
    const counts = await require('./client').counts(loopscope)
    return { counts, tookMs, durationMs: loopscope.metrics().routes.find(({ route }) => route === 'slow').duration.totalMs }
  })
  assert.deepEqual(counts, { sync: [2, 1], outer: [1, 1], inner: [1, 1], slow: [1, 0] })
  between(durationMs, 45, tookMs * 1.01, 'the duration')
})

test('job() is counted on its own inside a request, and withRoute renames no request that has ended', async () => {
  const counts = await run(async ({ loopscope, sleep }) => {
    const { connect, counts } = require('./client')
    const work = []
    const { ask, close } = await connect(require('node:http').createServer(require('express')().get('/signup', async (req, res) => {
      work.push(loopscope.job('send-mail', async () => { throw await sleep(10) }).catch(() => {}))
      work.push(sleep(20).then(() => loopscope.withRoute('afterwards', () => {})))
      loopscope.job('audit', () => loopscope.withRoute('inner', () => {}))
      await sleep(1)
      res.end()
      loopscope.withRoute('afterwards', () => {})
    })))
    for (let n = 0; n < 3; n++) await Promise.all([await ask('GET /signup'), ...work])
    close()
    return counts(loopscope)
  })
  assert.deepEqual(counts, { 'GET /signup': [3, 0], 'send-mail': [3, 3], afterwards: [6, 0], audit: [3, 0], inner: [3, 0] })
})

test('more jobs than are listed as open are all counted and timed', async () => {
  const [route] = await run(async ({ loopscope, sleep }) => (await loopscope.measure(async () => {
    const gate = Promise.resolve().then(() => sleep(50))
    await Promise.all(Array.from({ length: 12_000 }, () => loopscope.job('many', () => gate)))
  })).metrics.routes)
  assert.deepEqual([route.requests, route.open], [12_000, 0])
  assert.ok(route.duration.totalMs >= 12_000 * 45, `${route.duration.totalMs} ms`)
})

async function orderAndRejections({ loopscope: { withRoute }, sleep }) {
  const events = []
  process.on('unhandledRejection', (reason) => events.push(`unhandled ${reason}`))
  process.on('rejectionHandled', () => events.push('handled late'))
  const failing = (reason) => withRoute('job', async () => {
    await null
    throw reason
  })
  const promise = Promise.resolve(1)
  events.push(withRoute('job', () => promise) === promise)
  withRoute('job', () => ({ then: () => events.push('a lazy query ran') }))
  const racers = [
    async () => events.push(await withRoute('job', async () => 'awaited')),
    async () => withRoute('job', async () => 'then').then((value) => events.push(value)),
    async () => failing('caught').catch((reason) => events.push(reason)),
    async () => { try { await failing('tried') } catch (reason) { events.push(reason) } },
    async () => Promise.allSettled([failing('gathered'), (async () => failing('returned'))()]),
    async () => { for (let tick = 0; tick < 6; tick++) events.push(await tick) },
  ]
  await Promise.all(racers.map((racer) => racer()))
  failing('ignored')
  withRoute('outer', () => failing('nested'))
  const late = failing('late')
  await sleep(5)
  late.catch(() => {})
  await sleep(5)
  return [...events, Object.getPrototypeOf(promise) === Promise.prototype]
}

test('results, order and unhandled rejections are as without monitoring', async () => {
  const plain = await run(orderAndRejections, { env: { LOOPSCOPE: 'off' } })
  assert.deepEqual(plain.slice(-5), ['unhandled ignored', 'unhandled nested', 'unhandled late', 'handled late', true])
  for (const routes of [true, false, 'async-hooks']) assert.deepEqual(await run(orderAndRejections, { options: { routes } }), plain)
})

for (const routes of [true, 'async-hooks']) {
  test(`random programs see the same on as off, with routes: ${routes}`, async () => {
    const settings = { input: { firstSeed: routes === true ? 1 : 1001, seeds: 150 }, options: { routes } }
    const [on, off] = await Promise.all([run(randomJobs, settings), run(randomJobs, { ...settings, env: { LOOPSCOPE: 'off' } })])
    for (const kind of ['unhandled', 'handled late', 'trap', 'started']) assert.match(off.flat().join(), new RegExp(kind))
    off.forEach((events, index) => assert.deepEqual(on[index], events, `seed ${settings.input.firstSeed + index}`))
  })
}

test('a job is timed and its failure counted, whoever handles its promise and whatever its realm', async () => {
  const routes = await run(async ({ loopscope, sleep, settle }) => {
    process.on('unhandledRejection', () => {})
    const fail = async () => { throw await sleep(50) }
    loopscope.withRoute('ignored', fail)
    loopscope.withRoute('caught', fail).catch(() => {})
    loopscope.withRoute('frozen', () => Object.freeze(fail()))
    loopscope.withRoute('foreign', () => require('node:vm').runInNewContext('(async () => { await fail() })()', { fail }))
    await sleep(60)
    await settle()
    return loopscope.metrics().routes
  })
  assert.equal(routes.length, 4)
  for (const { route, requests, errors, duration } of routes) {
    assert.deepEqual([requests, errors], [1, 1], route)
    between(duration.totalMs, 45, 100 + NOISE_MS, route)
  }
})

test('promises that never settle are not kept', async () => {
  const grownMb = await run(({ loopscope }) => {
    const heapAfter = (jobs) => {
      for (let job = 0; job < jobs; job++) loopscope.withRoute('job', () => new Promise(() => {}))
      globalThis.gc()
      return process.memoryUsage().heapUsed
    }
    const before = heapAfter(20_000)
    return (heapAfter(100_000) - before) / 2 ** 20
  }, { execArgv: ['--expose-gc'] })
  between(grownMb, -Infinity, 1, 'the growth of the heap')
})

test('a rejection that somebody had handled does not end the process', async () => {
  await launch(({ loopscope, sleep }) => {
    const sent = sleep(5).then(() => { throw new Error('planted') })
    sent.catch(() => {})
    loopscope.withRoute('job', () => sent)
  }).result()
})

test('a rejection that nobody handles still ends the process', async () => {
  const app = await launch(({ loopscope }) => { loopscope.withRoute('job', async () => { throw new Error('planted') }) }).ended
  assert.equal(app.code, 1)
  assert.match(app.stderr, /planted/)
})

test("V8 keeps its fast path for the application's promises", async () => {
  const [before, after] = await run(async ({ loopscope }) => {
    const isIntact = new Function('return %PromiseSpeciesProtector()')
    const before = isIntact()
    await loopscope.withRoute('job', async () => {})
    return [before, isIntact()]
  }, { execArgv: ['--allow-natives-syntax'] })
  assert.deepEqual([before, after], [true, true])
})

test('bad arguments are refused by name', async () => {
  const errors = await run(({ loopscope }) => [[undefined, () => {}], ['job', 1]].map((args) => {
    try {
      return loopscope.withRoute(...args)
    } catch (error) {
      return error.message
    }
  }))
  assert.deepEqual(errors, ['loopscope: name must be a non-empty string, not undefined', 'loopscope: work must be a function, not 1'])
})

test('a job that returns a subclass of Promise has its time on the loop, and no duration that leaves out its work', async () => {
  const { metrics } = await run(({ loopscope, sleep, spin }) => loopscope.measure(() => {
    class Reply extends Promise {}
    return loopscope.withRoute('sync', () => Reply.resolve(sleep(spin(100))))
  }))
  const [{ route, requests, duration, loopMs }] = metrics.routes
  assert.deepEqual([route, requests, duration.count, loopMs > 0], ['sync', 0, 0, true])
})
