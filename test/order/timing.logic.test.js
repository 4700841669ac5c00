'use strict'

// Timing alone must make no difference. SEEDS=300 tries harder.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const async = require('async')
const { differences } = require('loopscope/order')
const { ITEMS, afterTurns, helpers, randomTurns, run } = require('./support')

const SEEDS = Number(process.env.SEEDS ?? 14)
const { eachLimit, queue, untilError } = helpers
const pause = (turns) => new Promise((resolve) => afterTurns(turns, resolve))
const alone = (step) => (_, done) => step(done)
const chain = async (...steps) => { for (const step of steps) await step() }

/** Each has forms of one flow. `turns` gives a random delay, for work that is not watched. */
const flows = {
  'branches of several steps': [
    (db) => async.parallel([(done) => async.series([db.a, db.b], done), (done) => async.series([db.c, db.d], done)]),
    (db) => Promise.all([chain(db.a, db.b), chain(db.c, db.d)]),
  ],
  'branches that share a method': [
    (db) => Promise.all([chain(db.get, db.a, db.get, db.log), chain(db.get, db.get, db.b), chain(db.c, db.get, db.put)]).then(db.get),
  ],
  'branches that make the same calls in another order': [
    (db) => Promise.all([chain(db.a, db.log, db.count, db.get, db.put), chain(db.b, db.count, db.log, db.put, db.get)]),
  ],
  'items of two steps': [
    (db) => async.each(ITEMS, (item, done) => db.get(item, (error, got) => (error ? done(error) : db.put(got, done)))),
    (db) => Promise.all(ITEMS.map(async (item) => db.put(await db.get(item)))),
  ],
  'a pool of two steps': [
    (db) => async.eachLimit(ITEMS, 3, (item, done) => async.waterfall([(next) => db.get(item, next), db.put], done)),
    (db) => eachLimit(ITEMS, 3, async (item) => db.put(await db.get(item))),
  ],
  'a pool whose items differ': [
    (db) => eachLimit(ITEMS, 2, async (item) => {
      await db.get(item)
      if (item % 3 === 1) await db.put(item)
      if (item % 2) db.log()
      else await db.get()
    }),
  ],
  'a pool with a join in each item': [
    (db) => eachLimit(ITEMS, 3, (item) => Promise.all([db.get(item), db.a()]).then(db.put)),
  ],
  'pools in a pool': [(db) => eachLimit([1, 2, 3], 2, () => eachLimit([1, 2, 3], 2, db.get).then(db.put))],
  'a graph': [
    (db) => async.auto({ a: db.a, b: db.b, c: ['a', alone(db.c)], d: ['a', 'b', alone(db.d)], put: ['c', 'b', alone(db.put)] }),
    (db) => {
      const step = untilError()
      const [a, b] = [step(db.a), step(db.b)]
      const c = a.then(() => step(db.c))
      return Promise.all([Promise.all([a, b]).then(() => step(db.d)), Promise.all([c, b]).then(() => step(db.put))])
    },
  ],
  'promises that are awaited in a row after they began': [
    (db) => async.series([(done) => async.parallel([db.a, db.c, db.d], done), db.put]),
    async (db) => {
      for (const started of [db.a(), db.c(), db.d()]) await started
      await db.put()
    },
  ],
  'a race': [(db) => Promise.race([db.a(), db.c()]).then(db.put)],
  'a race with a timeout': [(db, turns) => Promise.race([db.a(), pause(turns())]).then(() => db.put())],
  'unwatched work in the branches': [
    (db, turns) => Promise.all([db.a, db.c, db.a].map((first) => chain(() => pause(turns()), first, () => pause(turns()), db.put))),
  ],
  'unwatched work in a join': [(db, turns) => chain(db.log, () => Promise.all([db.a(), pause(turns())]), db.log, db.put)],
  'unwatched work in a pool': [
    (db, turns) => eachLimit(ITEMS, 2, (item) => chain(() => db.get(item), () => item % 2 && pause(turns()))),
  ],
  'a call that nobody waits for': [
    (db) => async.series([(done) => { db.a(() => {}); done() }, db.c, db.d]),
    (db) => { db.a().catch(() => {}); return chain(db.c, db.d) },
    (db) => { db.a(); return chain(db.c, db.d) },
  ],
  'branches that feed one queue': [
    (db) => {
      const push = queue((step) => step(), 1)
      return Promise.all([db.a().then(() => push(db.get)), db.c().then(() => push(db.put))])
    },
  ],
  'yields between batches': [
    (db) => async.eachSeries(ITEMS, (item, done) => { db.log(); if (item % 3) done(); else setImmediate(done) }),
    async (db) => { for (const item of ITEMS) { db.log(); if (item % 3 === 0) await pause(1) } },
  ],
}

async function assertAllAlike(forms, settingsFor) {
  const traces = []
  for (let seed = 0; seed < SEEDS; seed++) {
    const turns = randomTurns(seed)
    traces.push((await run((db) => forms[seed % forms.length](db, turns).then(() => {}), settingsFor(turns))).trace)
  }
  for (const [first, before] of traces.entries()) {
    for (const [second, after] of [...traces.entries()].slice(first, first + 14)) {
      assert.deepEqual([...differences(before, after), ...differences(after, before)], [], `seeds ${first} and ${second}`)
    }
  }
}

for (const [name, forms] of Object.entries(flows)) {
  test(`${name}, finishing in any order`, () => assertAllAlike(forms, (turns) => ({ turns })))
  for (const fails of ['get 3', 'b']) {
    test(`${name}, when ${fails} fails`, () => assertAllAlike(forms, (turns) => ({ turns, fails })))
  }
  for (const delay of [0, 'tick']) {
    test(`${name}, answered ${delay ? 'on the next tick' : 'at once'}`, () => assertAllAlike(forms, () => ({ turns: () => delay })))
  }
}
