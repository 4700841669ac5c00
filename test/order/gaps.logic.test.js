'use strict'

// Yields in work that makes no watched call.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setImmediate: turn, setTimeout: sleep } = require('node:timers/promises')
const async = require('async')
const { compare, sentencesOf } = require('./support')

const rows = Array.from({ length: 60 }, (_, index) => index)
const yielding = (done) => async.eachSeries(rows, (_, next) => setImmediate(next), done)
const before = (db) => async.series([db.get, yielding, db.put]).then(() => {})
const loop = async (pause) => { for (const row of rows) await pause(row) }
const port = (pause) => async (db) => { await db.get(); await loop(pause); await db.put() }
const lost = (sentence) => [['yieldsLost', `The loop got ${sentence}`]]

test('yields that are kept are no difference, in whatever form', async () => {
  for (const pause of [() => turn(), () => new Promise(setImmediate), () => sleep(0), () => turn().then(turn)]) {
    assert.deepEqual(await compare(before, port(pause)), [])
  }
})

test('yields that are dropped, or are only ticks, are lost', async () => {
  for (const pause of [() => {}, () => new Promise(process.nextTick), () => new Promise(async.setImmediate)]) {
    assert.deepEqual(sentencesOf(await compare(before, port(pause))), lost('60 turns between db.get and db.put, and now gets none'))
  }
})

test('losing half counts, and losing a few does not', async () => {
  assert.deepEqual(sentencesOf(await compare(before, port((row) => row % 20 || turn()))), lost('60 turns between db.get and db.put, and now gets 3'))
  assert.deepEqual(await compare(before, port((row) => row % 20 && turn())), [])
})

test('yields that all fall into one turn are lost', async () => {
  const after = async (db) => { await db.get(); await Promise.all(rows.map(() => turn())); await db.put() }
  assert.deepEqual(sentencesOf(await compare(before, after)), lost('60 turns between db.get and db.put, and now gets 1'))
})

test('a yield without its await is lost', async () => {
  assert.deepEqual(sentencesOf(await compare(before, port(() => { turn() }))), lost('60 turns between db.get and db.put, and now gets 1'))
})

test('before the first call, after the last, and beside one', async () => {
  const places = {
    "between the flow's start and db.get": (pause) => (db) => loop(pause).then(() => db.get()),
    "between db.get and the flow's end": (pause) => (db) => db.get().then(() => loop(pause)),
    "between the flow's start and db.put": (pause) => (db) => Promise.all([loop(pause), db.get()]).then(() => db.put()),
  }
  for (const [place, flow] of Object.entries(places)) {
    assert.deepEqual(sentencesOf(await compare(flow(turn), flow(() => {}))), lost(`60 turns ${place}, and now gets none`))
  }
})

test('one loop of two that loses its yields is found', async () => {
  const flow = (pause) => async (db) => { await port(pause)(db); await port(turn)(db) }
  assert.deepEqual((await compare(flow(turn), flow(() => {}))).map(({ kind }) => kind), ['yieldsLost'])
})

test('after calls that answer at once, the loss is reported once', async () => {
  assert.deepEqual((await compare(before, port(() => {}), { turns: () => 0 })).map(({ kind }) => kind), ['yieldsLost'])
})

test('yields after a call that outlasts the flow are not taken for lost', async () => {
  const flow = (db) => Promise.all([db.a(), db.get().then(() => loop(() => turn()))])
  const getTakes = (turns) => ({ fails: 'a', turns: (name) => (name === 'get' ? turns : 30) })
  assert.deepEqual(await compare(flow, flow, getTakes(1), getTakes(40)), [])
})

test("a collaborator's own turns are not the flow's", async () => {
  assert.deepEqual(await compare(port(() => {}), port(() => {}), { turns: () => 60 }, { turns: () => 1 }), [])
})
