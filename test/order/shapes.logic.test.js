'use strict'

// The kinds `arguments` and `outcome`.

const assert = require('node:assert/strict')
const { randomBytes, randomUUID } = require('node:crypto')
const { EventEmitter } = require('node:events')
const { test } = require('node:test')
const { promisify } = require('node:util')
const async = require('async')
const { differences, trace } = require('loopscope/order')
const { ITEMS, compare, helpers, kindsOf, randomTurns, run, sentencesOf, service } = require('./support')

class AuthError extends Error {}
class User {
  constructor(fields) { Object.assign(this, fields) }
}

const rows = (last) => [...Array(500).fill({ id: 1 }), last]
const values = { values: true }

/** An old value, a new one, and what is said of the argument. */
const CHANGES = [
  ['t7', 7, 'was a string, and now is a number'],
  [false, { id: 1 }, 'was false, and now is an object'],
  [true, false, 'was true, and now is false'],
  [1, NaN, 'was a number, and now is NaN'],
  ['a', undefined, 'was a string, and now is missing'],
  [{ id: 1 }, Promise.resolve({ id: 1 }), 'was an object, and now is a promise'],
  [{ id: 1 }, [{ id: 1 }], 'was an object, and now is an array of 1'],
  [[1, 2], [1], 'was an array of 2, and now is an array of 1'],
  [[1, 'a'], ['a', 1], 'differs at [0], which was a number, and now is a string'],
  [{ id: 1, tenantId: 2 }, { id: 1 }, 'differs at .tenantId, which was a number, and now is missing'],
  [{ user: new User({ admin: false }) }, { user: new User({ admin: true }) }, 'differs at .user.admin, which was false, and now is true'],
  [new Map([['k1', true]]), new Map([['k2', false]]), 'differs at [*0], which was true, and now is false'],
  [new Date(), Buffer.alloc(1), 'was a Date, and now is a Buffer'],
  [rows({ id: 1 }), rows({ id: null }), 'differs in a part that the trace is too short to list'],
  [{ all: Array(20_000).fill(1), valid: true }, { all: Array(20_000).fill(1), valid: false }, 'differs at .valid, which was true, and now is false'],
]

test('another type, key or boolean is named, in an argument and in the result', async () => {
  for (const [was, is, change] of CHANGES) {
    assert.deepEqual(sentencesOf(await compare((db) => db.log(0, was), (db) => db.log(0, is))), [['arguments', `Argument 2 of db.log ${change}`]])
  }
  const admits = (user) => (db) => db.get('token').then(() => user)
  const [found] = await compare(admits(false), admits({ id: 1 }))
  assert.equal(found.kind, 'outcome')
  assert.match(found.message, /^The flow's result was false, and now is an object\. Its last call is db\.get \(before: \S+shapes\.logic\.test\.js:\d+; after/)
})

test('a swallowed, a new and a replaced error are told apart', async () => {
  const db = service()
  const outcome = async (end) => (await trace(() => db.get().then(end).catch((error) => error), { watch: { db } })).trace
  const failing = (error) => outcome(() => Promise.reject(error))
  const [fine, refused] = [await outcome(() => {}), await failing(new AuthError('no'))]
  const said = (before, after) => differences(before, after).map(({ message }) => message.split('. Its last')[0])
  assert.deepEqual(said(refused, fine), ['The flow failed with an error (AuthError), and now resolves to undefined'])
  assert.deepEqual(said(fine, refused), ['The flow resolved to undefined, and now fails with an error (AuthError)'])
  assert.deepEqual(said(refused, await failing(new TypeError('no'))), ["The flow's error was an error (AuthError), and now is an error (TypeError)"])
  assert.deepEqual(said(await failing(Object.assign(new AuthError('no'), { status: 401 })), refused),
    ["The flow's error differs at .status, which was a number, and now is missing"])
  assert.deepEqual(said(refused, await failing(new AuthError('other words'))), [])
  const oldStyle = Object.assign(Object.create(AuthError.prototype), { name: 'AuthError', message: 'no' })
  assert.deepEqual(said(await failing(oldStyle), refused), [])
})

test('a callback, and what only kept its place, is no argument', async () => {
  assert.deepEqual(await compare((db) => promisify(db.get)('key', null), (db) => db.get('key')), [])
  assert.deepEqual(await compare((db) => db.log({ a: 1, b: 2, c: undefined }), (db) => db.log(new User({ b: 2, a: 1 })), values), [])
})

test('random ids, times and the state of a connection are no difference', async () => {
  const flow = async (db) => {
    const sessions = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [randomBytes(9).toString('base64url'), index % 2 === 0]).sort())
    const connection = Object.assign(new EventEmitter(), { ready: Math.random() < 0.5 })
    const session = { id: randomUUID(), at: new Date(), ms: performance.now(), key: randomBytes(16), [randomUUID()]: 1, sessions, connection }
    await db.put(session, new User({ _dirty: Math.random() < 0.5, pool: new User({ idle: Math.random() < 0.5 }) }))
    return session
  }
  for (let round = 0; round < 10; round++) assert.deepEqual(await compare(flow, flow), [])
  assert.deepEqual(kindsOf(await compare(flow, flow, values)), ['arguments', 'outcome'])
})

test('no secret is saved, with or without values', async () => {
  const secret = {
    password: 'opensesame', pin: 73914628, key: Buffer.from('opensesame'), error: new Error('opensesame'), url: new URL('https://a.test/?opensesame'),
    byToken: { opensesame7: true }, byMail: { 'opensesame@a.test': 1 }, map: new Map([['opensesame', 1]]), set: new Set(['opensesame']), symbol: Symbol('opensesame'),
  }
  for (const settings of [{}, values]) {
    const saved = JSON.stringify((await run((db) => db.put(secret).then(() => secret), settings)).trace)
    assert.match(saved, /\.password/)
    assert.doesNotMatch(saved, /sesame|73914628/)
  }
})

test('values are compared when both traces have them', async () => {
  const pairs = [['a', 'b'], [1, 2], [1n, 2n], [new Date(1), new Date(2)], [Buffer.from('a'), Buffer.from('b')], [{ k1: 1 }, { k2: 1 }],
    [new Set([1]), new Set([2])], [new Error('a'), new Error('b')], [rows({ id: 1 }), rows({ id: 2 })]]
  for (const [was, is] of pairs) {
    const [before, after] = [was, is].map((value) => (db) => db.get(value).then(() => [value]))
    assert.deepEqual(kindsOf(await compare(before, after, values)), ['arguments', 'outcome'])
    for (const found of [await compare(before, before, values), await compare(before, after), await compare(before, after, values, {})]) assert.deepEqual(found, [])
  }
  assert.deepEqual(sentencesOf(await compare((db) => db.log({ role: 'user' }), (db) => db.log({ role: 'admin' }), values)),
    [['arguments', 'Argument 1 of db.log differs at .role, which is still a string, but has another value']])
})

test('calls in a row keep the order of their arguments', async () => {
  const inARow = (...statements) => async (db) => { for (const statement of statements) await db.put(statement) }
  const [{ kind, message }] = await compare(inARow('begin', 'insert', 'commit'), inARow('begin', 'commit', 'insert'), values)
  assert.equal(kind, 'arguments')
  assert.match(message, /The same calls are made in another order/)
})

test('a wrong argument in a loop is reported once', async () => {
  const before = (db) => async.eachLimit(ITEMS, 3, (item, done) => db.get(item, done))
  const found = await compare(before, (db) => helpers.eachLimit(ITEMS, 3, (item) => db.get(String(item))))
  assert.deepEqual(found.map(({ message }) => message.replace(/ \(.*\)/, '')), ['Argument 1 of db.get was a number, and now is a string. 7 calls differ.'])
})

test('an argument is seen as it was at the call, on an error path too', async () => {
  const flow = (admin) => (db) => {
    const user = { admin }
    const saving = Promise.all([db.a(user), db.b()])
    user.admin = null
    return saving
  }
  assert.deepEqual(sentencesOf(await compare(flow(false), flow(true), { fails: 'a' })), [['arguments', 'Argument 1 of db.a differs at .admin, which was false, and now is true']])
})

test('reading a value runs none of its code, and ends', async () => {
  const fail = () => assert.fail('it ran')
  const ring = { get secret() { return fail() }, toJSON: fail, proxy: new Proxy({}, { get: fail, ownKeys: fail, getPrototypeOf: fail }), sparse: Array(2 ** 32 - 1) }
  ring.again = ring
  let wide = {}
  for (let level = 0; level < 50_000; level++) wide = { a: wide, b: wide, c: wide, d: wide }
  const { trace: { calls: [call] } } = await run((db) => db.log(ring, wide))
  assert.deepEqual(Object.keys(call.arguments[0]).slice(0, 4), ['', '.again', '.proxy', '.sparse'])
  assert.ok(JSON.stringify(call).length < 10_000)
})

test('parallel calls with their own values may finish in any order, and fail', async () => {
  const flow = (db) => helpers.eachLimit(ITEMS, 3, async (item) => db.put(await db.get(item)))
  for (const fails of [undefined, 'get 2', 'get 5', 'put get(4)']) {
    for (let seed = 0; seed < 15; seed++) {
      const [first, second] = [seed, seed + 100].map((each) => ({ values: true, fails, turns: randomTurns(each) }))
      assert.deepEqual(await compare(flow, flow, first, second), [], `${fails}, seed ${seed}`)
    }
  }
})
