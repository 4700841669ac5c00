'use strict'

// Watching changes no behaviour, and is undone afterwards.

const assert = require('node:assert/strict')
const { AsyncLocalStorage } = require('node:async_hooks')
const { EventEmitter } = require('node:events')
const { test } = require('node:test')
const { setImmediate: turn } = require('node:timers/promises')
const { promisify } = require('node:util')
const { trace } = require('loopscope/order')
const { run } = require('../support/child')
const { service } = require('./support')

class Store {
  #items = new Map([['a', 1]])
  get size() { return this.#items.size }
  has(key) { return this.#items.has(key) }
  read(key, callback) { setImmediate(() => callback.call(this, null, this.#items.get(key), 'more')) }
  async load(key) { return this.#items.get(key) }
}

test('methods keep this, private fields, name and length', async () => {
  const store = new Store()
  const { result } = await trace(async () => [store.size, store.has('a'), await store.load('a'), store.read.name, store.read.length], { watch: { store } })
  assert.deepEqual(result, [1, true, 1, 'read', 2])
})

test('a callback gets the same this and arguments', async () => {
  const store = new Store()
  const read = () => new Promise((resolve) => store.read('a', function (...args) { resolve([this === store, args]) }))
  assert.deepEqual((await trace(read, { watch: { store } })).result, [true, [null, 1, 'more']])
})

test('promises and errors are passed on as they are', async () => {
  const error = new Error('no')
  const promise = Object.assign(Promise.resolve(), { cancel() {} })
  const api = { same: () => promise, throws() { throw error }, rejects: () => Promise.reject(error) }
  await trace(async () => {
    assert.equal(api.same(), promise)
    assert.throws(api.throws, (thrown) => thrown === error)
    await assert.rejects(api.rejects(), (thrown) => thrown === error)
  }, { watch: { api } })
})

test('a listener can be removed, and a stored function comes back the same', async () => {
  const [bus, cache, listener] = [new EventEmitter(), new Map(), () => {}]
  await trace(() => {
    bus.on('x', listener).once('y', listener)
    cache.set('f', listener)
  }, { watch: { bus, cache } })
  assert.deepEqual(bus.off('x', listener).off('y', listener).eventNames(), [])
  assert.equal(cache.get('f'), listener)
})

test('a lazy thenable is not started', async () => {
  let starts = 0
  const db = { query: () => ({ then(resolve) { setImmediate(resolve, ++starts) } }) }
  const { result } = await trace(async () => {
    db.query()
    await turn()
    return db.query()
  }, { watch: { db } })
  assert.deepEqual([result, starts], [1, 1])
})

test('a custom promisified form is used, and traced', async () => {
  const api = { pair: Object.assign(() => {}, { [promisify.custom]: async () => 'custom' }) }
  const traced = await trace(() => promisify(api.pair)(), { watch: { api } })
  assert.deepEqual([traced.result, traced.trace.calls.map(({ name }) => name)], ['custom', ['api.pair']])
})

test('AsyncLocalStorage reaches callbacks', async () => {
  const [storage, db] = [new AsyncLocalStorage(), service()]
  const work = () => storage.run('mine', () => new Promise((resolve) => db.get(() => resolve(storage.getStore()))))
  assert.equal((await trace(work, { watch: { db } })).result, 'mine')
})

test('everything runs in the same microtask, tick and turn as without it', async () => {
  async function flow(db) {
    const events = []
    const count = (name, defer, left = 8) => defer(() => { events.push(name); if (left) count(name, defer, left - 1) })
    await turn()
    count('microtask', queueMicrotask)
    count('tick', process.nextTick)
    count('turn', setImmediate)
    await Promise.all([0, 'tick', 2].map(async (delay) => {
      await db.get(delay)
      events.push(`promise ${delay}`)
      await new Promise((resolve) => db.get(delay, () => resolve(events.push(`callback ${delay}`))))
    }))
    return [...events]
  }
  const db = service({ turns: (_, delay) => delay })
  const plain = await flow(db)
  assert.deepEqual((await trace(() => flow(db), { watch: { db } })).result, plain)
})

test('a rejection that nobody handles is still reported', async () => {
  const reason = await run(async () => {
    const api = { save: async () => { throw new Error('lost') } }
    const unhandled = new Promise((resolve) => process.once('unhandledRejection', resolve))
    await require('loopscope/order').trace(() => { api.save() }, { watch: { api } })
    return (await unhandled).message
  }, { load: false })
  assert.equal(reason, 'lost')
})

test('objects are as they were, also after the work has failed', async () => {
  const watch = { store: new Store(), db: service() }
  const shapes = () => [...Object.values(watch), Store.prototype].map((each) => Object.getOwnPropertyDescriptors(each))
  const [before, error] = [shapes(), new Error('no')]
  await trace(() => watch.db.get(), { watch })
  await assert.rejects(trace(() => { throw error }, { watch }), (thrown) => thrown === error)
  await assert.rejects(trace(() => {}, { watch: { ...watch, frozen: Object.freeze(service()) } }), /cannot watch frozen: it is frozen/)
  assert.deepEqual(shapes(), before)
})

test('a method that the flow replaces stays replaced', async () => {
  const [db, mine] = [service(), () => {}]
  await trace(() => { db.get = mine }, { watch: { db } })
  assert.equal(db.get, mine)
})
