'use strict'

// Objects that watched calls return. test/integration/order.logic.test.js has real clients.

const assert = require('node:assert/strict')
const { Readable } = require('node:stream')
const { test } = require('node:test')
const { promisify } = require('node:util')
const { differences, trace } = require('loopscope/order')
const { run } = require('../support/child')
const { sentencesOf } = require('./support')

const answer = (value, callback) => (callback ? void setImmediate(callback, null, value) : promisify(setImmediate)(value))

class Client {
  query(text, callback) { return answer({ rows: [] }, callback) }
  release() {}
}

const traced = async (flow, pool) => (await trace(() => flow(pool), { watch: { pool } })).trace
const namesIn = async (flow, pool) => (await traced(flow, pool)).calls.map(({ name }) => name)

const transaction = ({ commits = true, releases = true } = {}) => async (pool) => {
  const client = await pool.connect()
  await client.query('begin')
  if (commits) await client.query('commit')
  if (releases) client.release()
}

test('a client is followed, however it is handed over', async () => {
  const forms = {
    returned: () => new Client(),
    promised: () => answer(new Client()),
    'promised at once': async () => new Client(),
    'from a thenable': () => ({ then: (resolve) => setImmediate(resolve, new Client()) }),
    'as a function with methods': async () => Object.assign(() => {}, { query: (text) => answer(text), release() {} }),
  }
  for (const [form, connect] of Object.entries(forms)) {
    assert.deepEqual(await namesIn(transaction(), { connect }), ['pool.connect', 'pool.connect().query', 'pool.connect().query', 'pool.connect().release'], form)
  }
})

test('a lost commit or release shows, and `done` is the release', async () => {
  const pool = {
    connect(callback) {
      const client = new Client()
      const done = client.release.bind(client)
      return callback ? void setImmediate(callback, null, client, done) : answer(client)
    },
  }
  const before = await traced(promisify((pool, callback) => pool.connect((_, client, done) => {
    client.query('begin', () => client.query('commit', () => {
      done(null)
      callback()
    }))
  })), pool)
  const found = async (slips) => sentencesOf(differences(before, await traced(transaction(slips), pool)))
  assert.deepEqual(await found(), [])
  assert.deepEqual(await found({ commits: false }), [['missing', 'pool.connect().query was called twice, and now is called once']])
  assert.deepEqual(await found({ releases: false }), [['missing', 'pool.connect().release was called once, and now is not called']])
})

test('`done` may be passed as a callback', async () => {
  const client = new Client()
  const pool = { connect: (callback) => setImmediate(callback, null, client, client.release) }
  const { calls } = await traced(() => pool.connect((_, client, done) => client.query('commit', done)), pool)
  assert.deepEqual([calls[2].name, calls[2].arguments], ['pool.connect().release', []])
})

test("a pool's own use of its client is left out", async () => {
  const client = Object.assign(new Client(), { release: () => pool.takeBack() })
  const pool = { connect: async () => client, takeBack() {}, async query(text) { await (await this.connect()).query(text) } }
  const flow = async () => { (await pool.connect()).release(); await pool.query('select') }
  assert.deepEqual(await namesIn(flow, pool), ['pool.connect', 'pool.connect().release', 'pool.query'])
})

test('what one collaborator passes on from another is named by the outer call', async () => {
  const pool = { connect: async () => new Client() }
  const store = { open: async () => pool.connect() }
  const { trace: { calls } } = await trace(async () => (await store.open()).release(), { watch: { pool, store } })
  assert.deepEqual(calls.map(({ name }) => name), ['store.open', 'pool.connect', 'store.open().release'])
})

test("a query builder's steps are compared, and the way to run it is not", async () => {
  class Builder {
    where() { return this.and() }
    and() { return this }
    then(...handlers) { return answer([]).then(...handlers) }
    asCallback(callback) { this.then().then((rows) => callback(null, rows)); return this }
  }
  const pool = { select: () => new Builder() }
  const before = await traced(promisify((pool, done) => pool.select().where({ id: 1 }).where('live', true).asCallback(done)), pool)
  const found = async (build) => sentencesOf(differences(before, await traced(() => build(pool.select().where({ id: 2 })), pool)))
  assert.equal(before.calls[0].ended.by, 'promise')
  assert.deepEqual(await found((query) => query.where('live', true)), [])
  assert.deepEqual(await found((query) => query), [['arguments', 'pool.select was followed by .where() no. 2, and now is not']])
  assert.deepEqual(await found((query) => query.where('live', false)),
    [['arguments', 'The argument list of .where() no. 2 after pool.select differs at [1], which was true, and now is false']])
})

test('data, streams and frozen objects are left alone', async () => {
  const pool = { get: async (value) => value }
  const flow = async () => {
    (await pool.get([1])).map(String)
    ;(await pool.get(new Map())).has(1)
    ;(await pool.get(new Date())).getTime()
    ;(await pool.get(Readable.from([]))).resume()
    ;(await pool.get(Object.freeze(new Client()))).release()
    JSON.stringify(await pool.get({ toJSON() {} }))
  }
  assert.deepEqual(await namesIn(flow, pool), Array(6).fill('pool.get'))
})

test('a chain of results is followed only so far', async () => {
  const page = () => ({ next: page })
  assert.equal((await namesIn((pool) => pool.next().next().next().next().next().next().next(), page())).length, 5)
})

test('a client is the same object, and is as it was afterwards, also when it comes late', async () => {
  const [client, late] = [new Client(), new Client()]
  let handOver
  const pool = { connect: async () => client, wait(callback) { handOver = callback } }
  const { result } = await trace(() => { pool.wait(() => {}); return pool.connect() }, { watch: { pool }, graceMs: 0 })
  handOver(null, late)
  assert.equal(result, client)
  assert.deepEqual([client, late].flatMap(Reflect.ownKeys), [])
})

test('a rejection is handled when the flow handles it, and only then', async () => {
  const reasons = await run(async () => {
    const fail = async (message) => { await 0; throw new Error(message) }
    const [inner, unhandled] = [{ fail }, []]
    const outer = { fail: (message) => inner.fail(message) }
    process.on('unhandledRejection', ({ message }) => unhandled.push(message))
    await require('loopscope/order').trace(async () => {
      outer.fail('dropped')
      inner.fail('passed on').then(() => {})
      await inner.fail('caught').catch(() => {})
    }, { watch: { inner, outer } })
    return unhandled.sort()
  }, { load: false })
  assert.deepEqual(reasons, ['dropped', 'passed on'])
})
