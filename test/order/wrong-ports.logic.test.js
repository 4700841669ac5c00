'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setImmediate: turn } = require('node:timers/promises')
const { promisify } = require('node:util')
const async = require('async')
const { differences } = require('loopscope/order')
const { ITEMS, compare: compareAll, helpers, kindsOf, ofOrder, randomTurns, run } = require('./support')

const SEEDS = Number(process.env.SEEDS ?? 8)
const compare = (...args) => compareAll(...args).then(ofOrder)
const atOnce = { turns: () => 0 }
const waterfall = (db) => async.waterfall([(done) => db.a(done), (a, done) => db.b(a, done), (b, done) => db.c(b, done)])
const series = (db) => async.series([(done) => db.a(done), (done) => db.b(done), (done) => db.c(done)])
const parallel = (db) => async.parallel([(done) => db.a(done), (done) => db.b(done), (done) => db.c(done)])
const each = (db) => async.each(ITEMS, (item, done) => db.get(item, done))
const eachLimit = (db) => async.eachLimit(ITEMS, 3, (item, done) => db.get(item, done))
const mapSeries = (db) => async.mapSeries(ITEMS, (item, done) => db.get(item, done))
const auto = (db) => async.auto({ a: (done) => db.a(done), b: (done) => db.b(done), c: ['a', (_, done) => db.c(done)] })
const yielding = (db) => async.eachSeries(ITEMS, (item, done) => db.get(item, () => (item % 2 ? done() : setImmediate(done))))
const inARow = async (db) => { for (const item of ITEMS) await db.get(item) }
const allAtOnce = (db) => Promise.all(ITEMS.map((item) => db.get(item)))

function queue(db) {
  const jobs = async.queue((item, done) => db.get(item, done), 2)
  jobs.push(ITEMS)
  return jobs.drain()
}

/** `anyTiming` says that it must be found when the two runs have different random delays too. */
const ports = {
  'waterfall with two steps swapped': {
    before: waterfall, after: async (db) => { await db.b(); await db.a(); await db.c() },
    anyTiming: true, expected: [['reordered', 'db.a ran before db.b, and now runs after it']],
  },
  'waterfall with a step dropped': {
    before: waterfall, after: async (db) => { await db.a(); await db.c() },
    anyTiming: true, expected: [['missing', 'db.b was called once, and now is not called']],
  },
  'waterfall with a step repeated': {
    before: waterfall, after: async (db) => { await db.c(); await db.a(); await db.b(); await db.c() },
    anyTiming: true, expected: [['added', 'db.c was called once, and now is called twice']],
  },
  'waterfall without its last await': {
    before: waterfall, after: async (db) => { db.c(await db.b(await db.a())) },
    anyTiming: true, expected: [['unawaited', 'db.c was waited for, and now the flow finishes before it has ended']],
  },
  'waterfall without its first await': {
    before: waterfall, after: async (db) => { db.a(); await db.b(); await db.c() },
    expected: [['unawaited', 'db.a was waited for, and now nothing awaits its promise'], ['parallelized', 'db.b waited for db.a, and now does not']],
  },
  'waterfall that swallows an error': {
    before: waterfall, after: async (db) => { await db.a(); await db.b().catch(() => {}); await db.c() },
    settings: { fails: 'b' }, anyTiming: true, expected: [['added', 'db.c was not called, and now is called once']],
  },
  'series that forgets to clean up after an error': {
    before: (db) => series(db).finally(() => db.d()), after: async (db) => { await db.a(); await db.b(); await db.c(); await db.d() },
    settings: { fails: 'b' }, anyTiming: true, expected: [['missing', 'db.d was called once, and now is not called']],
  },
  'series as Promise.all': {
    before: series, after: (db) => Promise.all([db.a(), db.b(), db.c()]),
    expected: [['parallelized', 'db.a, db.b and db.c ran one at a time, and now run 3 at a time']],
  },
  'parallel as awaits in a row': {
    before: parallel, after: async (db) => [await db.a(), await db.b(), await db.c()],
    expected: [['serialized', 'db.a, db.b and db.c ran 3 at a time, and now run one at a time']],
  },
  'parallel as awaits in a row, answered on the next tick': {
    before: each, after: inARow, settings: { turns: () => 'tick' },
    expected: [['serialized', 'db.get ran 7 at a time, and now runs one at a time']],
  },
  'Promise.all as awaits in a row, answered at once': {
    before: allAtOnce, after: inARow, settings: atOnce, expected: [['serialized', 'db.get ran 7 at a time, and now runs one at a time']],
  },
  'parallel as Promise.race': {
    before: parallel, after: (db) => Promise.race([db.a(), db.b(), db.c()]),
    expected: [['unawaited', 'db.b was waited for'], ['unawaited', 'db.c was waited for']],
  },
  'parallel that waits for the rest after an error': {
    before: parallel, after: (db) => Promise.allSettled([db.a(), db.b(), db.c()]),
    settings: { fails: 'a' }, expected: [['serialized', 'The flow finished without waiting for db.b, and now waits for it']],
  },
  'each as for…of': {
    before: each, after: inARow, anyTiming: true, expected: [['serialized', 'db.get ran 7 at a time, and now runs one at a time']],
  },
  'each as forEach': {
    before: each, after: async (db) => ITEMS.forEach(async (item) => { await db.get(item) }),
    anyTiming: true, expected: [['unawaited', 'db.get was waited for, and now the flow finishes before 7 of its 7 calls have ended']],
  },
  'each as for…of, after other calls of the same method': {
    before: async (db) => { await eachLimit(db); await each(db) }, after: async (db) => { await eachLimit(db); await inARow(db) },
    anyTiming: true, expected: [['serialized', 'db.get ran 7 at a time, and now runs one at a time']],
  },
  'parallel inside each as awaits in a row': {
    before: (db) => Promise.all(ITEMS.map((item) => db.get(item).then(() => Promise.all([db.a(), db.b()])))),
    after: (db) => Promise.all(ITEMS.map((item) => db.get(item).then(async () => [await db.a(), await db.b()]))),
    expected: [['serialized', 'db.a and db.b ran 14 at a time, and now run 7 at a time']],
  },
  'eachLimit without its limit': {
    before: eachLimit, after: allAtOnce, anyTiming: true, expected: [['parallelized', 'db.get ran 3 at a time, and now runs 7 at a time']],
  },
  'eachLimit as for…of': {
    before: eachLimit, after: inARow, anyTiming: true, expected: [['serialized', 'db.get ran 3 at a time, and now runs one at a time']],
  },
  'eachLimit in batches': {
    before: eachLimit,
    after: async (db) => { for (let at = 0; at < ITEMS.length; at += 3) await Promise.all(ITEMS.slice(at, at + 3).map((item) => db.get(item))) },
    expected: [['serialized', 'db.get now waits for more of its earlier calls to end before the next begins']],
  },
  'eachLimit whose workers go on after an error': {
    before: eachLimit,
    after: (db) => {
      const remaining = ITEMS.values()
      return Promise.all([1, 2, 3].map(async () => { for (const item of remaining) await db.get(item) }))
    },
    settings: { fails: 'get 2' }, expected: [['added', 'db.get was called 4 times, and now is called 7 times']],
  },
  'mapSeries as Promise.all': {
    before: mapSeries, after: allAtOnce, anyTiming: true, expected: [['parallelized', 'db.get ran one at a time, and now runs 7 at a time']],
  },
  'mapSeries as Promise.all, with an error': {
    before: mapSeries, after: allAtOnce, settings: { fails: 'get 2' },
    expected: [['added', 'db.get was called twice, and now is called 7 times'], ['parallelized', 'db.get ran one at a time, and now runs 7 at a time']],
  },
  'one loop split into two': {
    before: (db) => async.eachSeries(ITEMS, (item, done) => db.get(item, () => db.put(item, done))),
    after: async (db) => { await inARow(db); for (const item of ITEMS) await db.put(item) },
    anyTiming: true, expected: [['reordered', 'db.put ran before db.get, and now runs after it']],
  },
  'auto in stages': {
    before: auto, after: async (db) => { await Promise.all([db.a(), db.b()]); await db.c() },
    expected: [['serialized', 'db.c did not wait for db.b, and now does']],
  },
  'auto without a dependency': {
    before: auto, after: (db) => Promise.all([db.a(), db.b(), db.c()]),
    expected: [['parallelized', 'db.c waited for db.a, and now does not']],
  },
  'auto that goes on after an error': {
    before: auto, after: (db) => Promise.all([db.a().then(() => db.c()), db.b()]),
    settings: { fails: 'b', turns: (name) => (name === 'b' ? 1 : 3) }, expected: [['added', 'db.c was not called, and now is called once']],
  },
  'queue with another limit': {
    before: queue, after: (db) => helpers.eachLimit(ITEMS, 3, (item) => db.get(item)),
    anyTiming: true, expected: [['parallelized', 'db.get ran 2 at a time, and now runs 3 at a time']],
  },
  'queue that stops at an error': {
    before: queue, after: (db) => helpers.eachLimit(ITEMS, 2, (item) => db.get(item)),
    settings: { fails: 'get 1' }, expected: [['missing', 'db.get was called 7 times, and now is called twice']],
  },
  'a dropped yield': {
    before: yielding, after: inARow, settings: atOnce,
    expected: [['yieldsLost', 'The loop got a turn before db.get 3 times, and now never does: 7 calls of db.get run in one turn']],
  },
  'a dropped yield that two methods followed': {
    before: (db) => async.eachSeries(ITEMS, (item, done) => db.get(item, () => setImmediate(done))).then(() => db.log()),
    after: (db) => inARow(db).then(() => db.log()),
    settings: atOnce, expected: [['yieldsLost', 'The loop got a turn before db.get 6 times']],
  },
  'a yield that is only a microtask': {
    before: yielding, after: async (db) => { for (const item of ITEMS) { await promisify(db.get)(item); await new Promise(process.nextTick) } },
    settings: atOnce, expected: [['yieldsLost', 'The loop got a turn before db.get 3 times, and now never does']],
  },
  'fewer yields': {
    before: yielding, after: async (db) => { for (const item of ITEMS) { await db.get(item); if (item === 5) await turn() } },
    settings: atOnce, expected: [['yieldsLost', 'The loop got a turn before db.get 3 times, and now does once: 5 calls']],
  },
  'synchronous calls swapped': {
    before: async (db) => { await db.a(); db.log(); db.count() }, after: async (db) => { await db.a(); db.count(); db.log() },
    anyTiming: true, expected: [['reordered', 'db.log ran before db.count, and now runs after it']],
  },
  'steps swapped that are answered at once': {
    before: waterfall, after: async (db) => { await db.a(); await db.c(); await db.b() },
    settings: atOnce, expected: [['reordered', 'db.b ran before db.c, and now runs after it']],
  },
  'a log line before the write has ended': {
    before: async (db) => { await db.put(); db.log() }, after: async (db) => { const write = db.put(); db.log(); await write },
    anyTiming: true, expected: [['reordered', 'db.log ran after db.put had ended, and now runs before it ends']],
  },
}

const LINES = /\((before|after): test\/order\/wrong-ports\.logic\.test\.js:\d+/

for (const [name, { before, after, settings, anyTiming, expected }] of Object.entries(ports)) {
  test(name, async () => {
    const found = await compare(before, after, settings)
    assert.deepEqual(found.map(({ kind, message }, index) => [kind, message.slice(0, expected[index]?.[1].length)]), expected)
    for (const { message } of found) assert.match(message, LINES)
    for (let seed = 0; anyTiming && seed < SEEDS; seed++) {
      const random = await compare(before, after, { ...settings, turns: randomTurns(seed) }, { ...settings, turns: randomTurns(seed + 1000) })
      assert.deepEqual(kindsOf(random), kindsOf(found), `seed ${seed}`)
    }
  })
}

test('a collaborator that no longer gives the loop a turn loses yields', async () => {
  assert.deepEqual(kindsOf(await compare(mapSeries, inARow, {}, atOnce)), ['yieldsLost'])
})

test('a yield after a call that takes turns of its own may go', async () => {
  assert.deepEqual(await compare(yielding, inARow), [])
})

test('a failure is blamed only for the calls that it explains', async () => {
  const settings = { fails: 'a' }
  const handled = (db) => db.a().catch(() => {})
  const [swallowed] = await compare((db) => db.a().then(db.b), (db) => handled(db).then(db.b), settings)
  assert.match(swallowed.message, /goes on after db\.a fails: stop at the error/)
  const [unrelated] = await compare((db) => handled(db).then(db.b).then(db.c), (db) => handled(db).then(db.b).then(db.c).then(db.d), settings)
  assert.doesNotMatch(unrelated.message, /fails/)
})

test('a method that another replaces is pointed out', async () => {
  const [missing] = await compare((db) => db.get(), (db) => db.put())
  assert.match(missing.message, /If db\.put replaces it/)
})

test('a message gives the lines of both sides', async () => {
  const lineHere = () => Number(new Error().stack.split('\n')[2].match(/(\d+):\d+\)?$/)[1])
  const [before, first] = [await run((db) => Promise.all([db.get(), db.get(), db.get()])), lineHere()]
  const [after, second] = [await run(async (db) => [await db.get(), await db.get(), await db.get()]), lineHere()]
  const file = 'test/order/wrong-ports.logic.test.js'
  assert.deepEqual(differences(before.trace, after.trace), [{
    kind: 'serialized',
    message: `db.get ran 3 at a time, and now runs one at a time (before: ${file}:${first}; after: ${file}:${second}). ` +
      'Start them together, as with Promise.all().',
  }])
})
