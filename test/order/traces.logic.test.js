'use strict'

const assert = require('node:assert/strict')
const { once } = require('node:events')
const { test } = require('node:test')
const { promisify } = require('node:util')
const { differences, trace } = require('loopscope/order')
const { run, service } = require('./support')

const namesIn = (traced) => traced.trace.calls.map(({ name }) => name)

test('a trace is plain JSON that says how and when each call ended, and holds no values', async () => {
  const flow = async (db) => {
    db.log('secret')
    await promisify(db.a)('secret')
    await db.c('secret')
  }
  const { trace: first } = await run(flow, { fails: 'c' })
  assert.deepEqual(first.calls.map(({ name, began, ended }) => [name, began.after, began.turn, ended.turn, ended.by, ended.failed]), [
    ['db.log', null, 0, 0, 'return', false],
    ['db.a', 0, 0, 1, 'callback', false],
    ['db.c', 1, 1, 2, 'promise', true],
  ])
  for (const { line } of first.calls) assert.match(line, /traces\.logic\.test\.js:\d+$/)
  assert.doesNotMatch(JSON.stringify(first), /secret/)
  assert.deepEqual(JSON.parse(JSON.stringify(first)), (await run(flow, { fails: 'c', turns: () => 5 })).trace)
})

test('traces that run at once, or nested, on one object each get their own calls', async () => {
  const db = service()
  const watch = { db }
  const [first, second] = await Promise.all([trace(() => db.b().then(() => db.get()), { watch }), trace(() => db.a().then(() => db.put()), { watch })])
  assert.deepEqual([first, second].map(namesIn), [['db.b', 'db.get'], ['db.a', 'db.put']])
  const outer = await trace(() => db.a().then(() => trace(() => db.b(), { watch })), { watch })
  assert.deepEqual([outer, outer.result].map(namesIn), [['db.a', 'db.b'], ['db.b']])
})

test("a collaborator's calls of its own methods are left out", async () => {
  const db = { ...service(), async both() { await this.a(); await this.b() } }
  assert.deepEqual(namesIn(await trace(() => db.both(), { watch: { db } })), ['db.both'])
})

test('a call that never ends is given up after graceMs', async () => {
  const api = { hang: () => new Promise(() => {}) }
  const { trace: { calls: [call] } } = await trace(() => { api.hang() }, { watch: { api }, graceMs: 1 })
  assert.deepEqual([call.ended, call.ignored], [null, true])
})

test('a method that was taken inside one trace is seen by later ones', async () => {
  const db = service()
  const { result: get } = await trace(() => promisify(db.get), { watch: { db } })
  assert.deepEqual(namesIn(await trace(() => get(), { watch: { db } })), ['db.get'])
})

test('a trace from an earlier release is compared by order alone', async () => {
  const { trace: { version, finished, calls } } = await run((db) => db.get(1).then(() => db.put()))
  const saved = { version, finished, calls: calls.map(({ name, line, began, ended, ignored }) => ({ name, line, began, ended, ignored })) }
  const kindsAfter = async (flow) => differences(saved, (await run(flow)).trace).map(({ kind }) => kind)
  assert.deepEqual(await kindsAfter(async (db) => { await db.get('one'); await db.put(true) }), [])
  assert.deepEqual(await kindsAfter((db) => Promise.all([db.get(1), db.put()])), ['parallelized'])
})

test('two traces that saw nothing bring a warning', async () => {
  const db = service()
  const { get } = db
  const { trace: empty } = await trace(() => get(), { watch: { db } })
  assert.deepEqual(differences(empty, empty), [])
  const [warning] = await once(process, 'warning')
  assert.match(warning.message, /neither trace has a call.*load it inside trace\(\)/)
})

test('mistakes in the arguments are named', async () => {
  await assert.rejects(trace(Promise.resolve()), /work must be a function/)
  await assert.rejects(trace(() => {}, { values: 'yes' }), /values must be true or false/)
  await assert.rejects(trace(() => {}, { wach: {} }), /unknown option 'wach'/)
  await assert.rejects(trace(() => {}, { watch: { db: undefined } }), /watch\.db must be an object with methods/)
  await assert.rejects(trace(() => {}, { watch: { send() {} } }), /cannot watch send: it has no methods/)
  await assert.rejects(trace(() => {}, { watch: { os: await import('node:os') } }), /cannot watch os: it is an ES module namespace/)
  const pending = run((db) => db.a())
  const traced = await pending
  assert.throws(() => differences(pending, traced.trace), /before is a promise/)
  assert.throws(() => differences(traced.trace, traced), /after is the whole result of trace\(\)/)
  assert.throws(() => differences({ ...traced.trace, calls: [{}] }, traced.trace), /before\.calls\[0\] must be a call/)
  assert.throws(() => differences({ ...traced.trace, outcome: 'a' }, traced.trace), /before\.outcome must be as trace\(\) recorded it/)
  assert.throws(() => differences(traced.trace, { ...traced.trace, calls: [{ ...traced.trace.calls[0], arguments: [null] }] }), /after\.calls\[0\] must be a call/)
})
