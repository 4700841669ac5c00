'use strict'

const assert = require('node:assert/strict')
const http = require('node:http')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { launch } = require('../support/child')
const { between } = require('../support/expect')
const { readPprof } = require('../support/profiles')
const { needsDatabases, startPostgres, startRedis } = require('./database-servers')

const ROUTES = ['profile', 'token', 'roles']
const [WARM_UP_MS, MEASURED_MS] = [3000, 7000]

/** Each function that works for a route has that route's name at the start of its own. */
async function service({ loopscope, report, settle }, { style, ports }) {
  const pool = new (require('pg').Pool)({ host: '127.0.0.1', port: ports.postgres, user: 'test', database: 'postgres', max: 4 })
  const redis = new (require('ioredis'))({ host: '127.0.0.1', port: ports.redis, lazyConnect: true })
  const app = require('express')()
  let ownMs, reader
  /** Its clock leaves out the gaps in which the thread had no CPU, as loop time does. */
  function work(route, ms) {
    let [spent, last] = [0, performance.now()]
    while (spent < ms) {
      const step = -last + (last = performance.now())
      if (step < 0.1) spent += step
    }
    ownMs[route] = (ownMs[route] ?? 0) + spent
  }
  const SQL = 'select n, md5(n::text) from generate_series(1, 5) as n'

  app.get('/health', (req, res) => redis.ping(() => pool.query('select 1', () => res.end())))
  if (style === 'callbacks') {
    const authenticate = (req, res, next) => redis.get('session', () => next())
    app.get('/profile', authenticate, (req, res) => pool.query(SQL, function profileRows(_, { rows }) {
      work('profile', 1.5)
      res.json(rows)
    }))
    app.get('/token', authenticate, (req, res) => pool.query(SQL, function tokenClient() {
      work('token', 1)
      redis.set('token', 'abc', function tokenStored() {
        work('token', 1)
        res.json({ token: 'abc' })
      })
    }))
    app.get('/roles', authenticate, (req, res) => redis.get('roles', function rolesCached() {
      work('roles', 1.5)
      pool.query(SQL, function rolesRows(_, { rows }) {
        work('roles', 0.5)
        res.json(rows)
      })
    }))
  } else if (style === 'waterfall') {
    // A waterfall is known once its first step has been sampled, so in this short a run that step does some work.
    const { waterfall } = require('async')
    const authenticate = (req, res, next) => redis.get('session', () => next())
    app.get('/profile', authenticate, (req, res) => waterfall([
      function profileAsked(next) {
        work('profile', 0.2)
        pool.query(SQL, next)
      },
      function profileRows(_, next) {
        work('profile', 1.5)
        redis.get('profile', next)
      },
      function profileCached(_, next) {
        work('profile', 0.3)
        next()
      },
    ], () => res.end()))
    app.get('/token', authenticate, (req, res) => waterfall([
      function tokenAsked(next) {
        work('token', 0.2)
        redis.get('client', next)
      },
      function tokenClient(_, next) {
        work('token', 1.5)
        pool.query(SQL, next)
      },
    ], (_, { rows }) => res.json(rows)))
    const findRoles = (done) => waterfall([
      function rolesAsked(next) {
        work('roles', 0.2)
        pool.query(SQL, next)
      },
      function rolesRows(_, next) {
        work('roles', 1)
        pool.query(SQL, next)
      },
      function rolesExpanded({ rows }, next) {
        work('roles', 0.5)
        next(null, rows)
      },
    ], done)
    app.get('/roles', authenticate, (req, res) => findRoles((_, rows) => res.json(rows)))
  } else {
    const authenticate = async (req, res, next) => { await redis.get('session'); next() }
    app.get('/profile', authenticate, async function profileHandler(req, res) {
      const { rows } = await pool.query(SQL)
      work('profile', 1.5)
      res.json(rows)
    })
    app.get('/token', authenticate, async function tokenHandler(req, res) {
      await pool.query(SQL)
      work('token', 1)
      await redis.set('token', 'abc')
      work('token', 1)
      res.json({ token: 'abc' })
    })
    app.get('/roles', authenticate, async function rolesHandler(req, res) {
      await redis.get('roles')
      work('roles', 1.5)
      const { rows } = await pool.query(SQL)
      work('roles', 0.5)
      res.json(rows)
    })
  }
  app.get('/begin', (req, res) => {
    [ownMs, reader] = [{}, loopscope.reader()]
    res.end()
  })
  const server = app.listen(0, '127.0.0.1', () => report(server.address().port))
  await new Promise((resolve) => app.get('/end', (req, res) => res.end(resolve)))
  await settle()
  loopscope.stop()
  const { routes, elapsedMs } = reader.metrics()
  require('node:fs').writeFileSync('profile.pb.gz', await loopscope.profile({ windowMs: elapsedMs }))
  server.close()
  server.closeAllConnections()
  redis.disconnect()
  await pool.end()
  return { ownMs, routes }
}

async function measure(input, { clients, pauseMs }) {
  const app = launch(service, { input, options: {} })
  await app.until(() => app.reports.length > 0)
  const agent = new http.Agent({ keepAlive: true })
  const ask = (name) => new Promise((resolve, reject) => {
    http.get({ host: '127.0.0.1', port: app.reports[0], path: `/${name}`, agent }, (res) => res.resume().on('end', resolve)).on('error', reject)
  })
  // The health checks open every connection, and leave their contexts on them.
  await Promise.all(['begin', ...Array(8).fill('health')].map(ask))
  const end = Date.now() + WARM_UP_MS + MEASURED_MS
  const client = async (name) => {
    while (Date.now() < end) await ask(name).then(() => pauseMs && sleep(2 * pauseMs * Math.random()))
  }
  await Promise.all([sleep(WARM_UP_MS).then(() => ask('begin')), client('health'), ...Array(clients).fill(ROUTES).flat().map(client)])
  await ask('end')
  agent.destroy()
  return { ...await app.result(), samples: readPprof(path.join(app.cwd, 'profile.pb.gz')).samples }
}

test('behind a pool of pg and one Redis connection, each route has most of its own work and none of the others\'', needsDatabases, async (t) => {
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()])
  t.after(() => Promise.all([postgres.stop(), redis.stop()]))
  const loads = { light: { clients: 1, pauseMs: 10 }, saturated: { clients: 4, pauseMs: 0 } }
  for (const style of ['callbacks', 'waterfall', 'await']) {
    for (const [name, load] of Object.entries(loads)) {
      await t.test(`${style}, ${name}`, async (t) => {
        const { ownMs, routes, samples } = await measure({ style, ports: { postgres: postgres.port, redis: redis.port } }, load)
        const shares = ROUTES.map((route) => {
          const own = samples.filter(({ names }) => names.some((name) => name.startsWith(route)))
          const share = (wanted) => own.reduce((sum, { labels, ms }) => sum + (wanted(labels.route) ? ms : 0), 0) / own.reduce((sum, { ms }) => sum + ms, 0)
          const ofOwnClock = routes.find((each) => each.route === `GET /${route}`).loopMs / ownMs[route]
          const [right, wrong] = [share((label) => label === `GET /${route}`), share((label) => label && label !== `GET /${route}`)]
          t.diagnostic(`${route}: ${ofOwnClock.toFixed(2)} of its own clock; of its samples, ${right.toFixed(3)} right and ${wrong.toFixed(3)} wrong`)
          return { route, ofOwnClock, right, wrong }
        })
        for (const { route, ofOwnClock, right, wrong } of shares) {
          between(ofOwnClock, 0.7, Infinity, `the loop time of ${route} over its own clock's`)
          between(right, 0.7, 1, `the share of ${route}'s work that has its label`)
          assert.ok(wrong < 0.03, `${wrong} of ${route}'s work went to other routes`)
        }
      })
    }
  }
})
