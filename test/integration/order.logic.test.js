'use strict'

// loopscope/order on ports that use real clients of a real PostgreSQL and Redis.

const assert = require('node:assert/strict')
const { randomUUID } = require('node:crypto')
const { test } = require('node:test')
const { promisify } = require('node:util')
const async = require('async')
const Redis = require('ioredis')
const { Pool } = require('pg')
const { differences, trace } = require('loopscope/order')
const { needsDatabases, startPostgres, startRedis } = require('./database-servers')

const ROUNDS = Number(process.env.ROUNDS ?? 3)
const FIND = 'select $1::text as name, 6 / $2::int as level'
const AUDIT = 'select $1::text, pg_sleep(random() / 200)'

const oldLogin = promisify(({ pool, redis }, { name, divisor = 1 }, callback) => async.waterfall([
  (next) => async.parallel({ revoked: (done) => redis.sismember('revoked', name, done), seen: (done) => pool.query('select 1', done) }, next),
  ({ revoked }, next) => (revoked ? callback(null, false) : pool.connect(next)),
  (client, done, next) => async.series([
    (step) => client.query('begin', step),
    (step) => client.query(FIND, [name, divisor], step),
    (step) => client.query(AUDIT, [name], step),
    (step) => client.query('commit', step),
  ], (error, results) => {
    if (error) return client.query('rollback', () => { done(); next(error) })
    done()
    next(null, results[1].rows[0])
  }),
  (user, next) => redis.multi().set(name, 'in').expire(name, 60).exec((error) => next(error, user)),
], callback))

const loginWith = (slip) => async ({ pool, redis }, { name, divisor = 1 }) => {
  const [revoked] = await Promise.all([redis.sismember('revoked', name), pool.query('select 1')])
  if (revoked) return slip === 'admits' ? { name } : false
  const client = await pool.connect()
  let user
  try {
    await client.query('begin')
    user = (await client.query(FIND, [name, slip === 'text' ? String(divisor) : divisor])).rows[0]
    await client.query(AUDIT, [name])
    if (slip !== 'commit') await client.query(slip === 'undoes' ? 'rollback' : 'commit')
  } catch (error) {
    await client.query('rollback')
    if (slip === 'swallows') return undefined
    throw error
  } finally {
    if (slip !== 'release') client.release()
  }
  const batch = redis.multi().set(name, 'in')
  await (slip === 'expire' ? batch : batch.expire(name, 60)).exec()
  return user
}

test('ports that use pg and ioredis', needsDatabases, async (t) => {
  const servers = await Promise.all([startPostgres(), startRedis()])
  t.after(() => Promise.all(servers.map(({ stop }) => stop())))

  /** The first flow finds the clients unconnected, and the others find them warm. */
  async function tracesOf(flows, { values = false, max = 2 } = {}) {
    const pool = new Pool({ host: '127.0.0.1', port: servers[0].port, user: 'test', database: 'postgres', max })
    const redis = new Redis({ host: '127.0.0.1', port: servers[1].port })
    const [lent, traces] = [new Set(), []]
    pool.on('acquire', (client) => lent.add(client)).on('release', (_, client) => lent.delete(client))
    redis.sadd('revoked', 'eve')
    for (const flow of flows) traces.push((await trace(() => flow({ pool, redis }).catch((error) => error), { watch: { pool, redis }, values })).trace)
    for (const client of lent) client.release()
    await Promise.all([pool.end(), redis.quit()])
    return traces
  }

  const users = ['a', 'b', 'eve', 'c', 'd'].map((name) => ({ name }))
  const loads = {
    'a login': (login) => (clients) => login(clients, { name: 'ada' }),
    'a revoked user': (login) => (clients) => login(clients, { name: 'eve' }),
    'a failed query': (login) => (clients) => login(clients, { name: 'ada', divisor: 0 }),
    'more logins than clients': (login) => (clients) => Promise.all(users.map((user) => login(clients, user))),
    'logins in a row': (login) => (clients) => async.mapSeries(users, async (user) => login(clients, user)),
  }
  for (const [name, load] of Object.entries(loads)) {
    await t.test(`a faithful port has no differences: ${name}`, async () => {
      for (let round = 0; round < ROUNDS; round++) {
        const traces = await tracesOf([oldLogin, loginWith(), oldLogin, loginWith()].map(load), { values: true, max: [2, 1, 10][round % 3] })
        for (const before of traces) for (const after of traces) assert.deepEqual(differences(before, after), [], `round ${round}`)
      }
    })
  }

  await t.test('random names are no difference', async () => {
    assert.deepEqual(differences(...await tracesOf([oldLogin, loginWith()].map((login) => (clients) => login(clients, { name: randomUUID() })))), [])
  })

  await t.test('a trace that the second release saved still compares', async () => {
    const saved = require('../fixtures/order-trace-c1a37ca.json')
    const [faithful, revoked] = await tracesOf(['a login', 'a revoked user'].map((load) => loads[load](loginWith())))
    assert.deepEqual([...differences(saved, faithful), ...differences(faithful, saved)], [])
    assert.deepEqual(differences(saved, revoked).map(({ message }) => message.split(' ')[0]).slice(0, 1), ['pool.connect'])
  })

  const slips = [
    ['commit', 'a login', 'missing', /^pool\.connect\(\)\.query was called 4 times, and now is called 3 times.* what was lost is at \S+order\.logic\.test\.js:\d+\.$/],
    ['release', 'a login', 'missing', /^pool\.connect\(\)\.release was called once, and now is not called/],
    ['release', 'a failed query', 'missing', /^pool\.connect\(\)\.release was called once, and now is not called/],
    ['expire', 'a login', 'missing', /^redis\.multi\(\)\.expire was called once/],
    ['text', 'a login', 'arguments', /^Argument 2 of pool\.connect\(\)\.query differs at \[1\], which was a number, and now is a string/],
    ['undoes', 'a login', 'arguments', /^Argument 1 of pool\.connect\(\)\.query is still a string, but has another value/],
    ['admits', 'a revoked user', 'outcome', /^The flow's result was false, and now is an object/],
    ['swallows', 'a failed query', 'outcome', /^The flow failed with an error \(DatabaseError\), and now resolves to undefined/],
  ]
  for (const [slip, load, kind, message] of slips) {
    await t.test(`the slip "${slip}" shows in ${load}`, async () => {
      const found = differences(...await tracesOf([oldLogin, loginWith(slip)].map(loads[load]), { values: slip === 'undoes' || slip === 'commit' }))
      assert.deepEqual(found.map((difference) => difference.kind), [kind])
      assert.match(found[0].message, message)
    })
  }
})
