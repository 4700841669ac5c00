'use strict'

// Runs the table of ports on the refactoring page.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const async = require('async')
const { differences } = require('loopscope/order')
const { ITEMS, PAGE, helpers, randomTurns, run } = require('./support')

const AsyncFunction = (async () => {}).constructor
const rows = [...PAGE.matchAll(/^\| `([^`]*async\.(\w+)\([^`]*)` \| `([^`]+)` \|/gm)]

/** A cell's statements as a flow that returns the value of the last. */
function flowOf(cell) {
  return (db) => {
    const scope = { async, ...helpers, items: ITEMS, a: db.a, b: db.b, c: db.c, work: db.get }
    return new AsyncFunction(...Object.keys(scope), cell.replace(/[^;]*$/, 'return $&'))(...Object.values(scope))
  }
}

test('the table has every common flow', () => {
  const expected = ['waterfall', 'series', 'parallel', 'each', 'eachLimit', 'mapSeries', 'auto', 'queue']
  assert.deepEqual(rows.map(([, , name]) => name), expected)
})

for (const [, callbacks, name, port] of rows) {
  for (const fails of [undefined, ...(callbacks.includes('items') ? ['get 1', 'get 4'] : ['a', 'b', 'c'])]) {
    test(`${name} is ported faithfully${fails ? ` when ${fails} fails` : ''}`, async () => {
      for (let seed = 0; seed < 12; seed++) {
        const [before, sameDelays, otherDelays] = [
          await run(flowOf(callbacks), { fails, turns: randomTurns(seed) }),
          await run(flowOf(port), { fails, turns: randomTurns(seed) }),
          await run(flowOf(port), { fails, turns: randomTurns(seed + 100) }),
        ]
        const calls = ({ trace }) => trace.calls.map((call) => [call.name, call.began.after, call.ended.failed])
        assert.deepEqual(calls(sameDelays), calls(before), `seed ${seed}`)
        // The others give no results, or give them in another shape.
        const hasResult = (fails && name !== 'queue') || /waterfall|[sS]eries|parallel/.test(name)
        for (const after of [sameDelays, otherDelays]) {
          assert.deepEqual(differences(before.trace, after.trace).filter(({ kind }) => hasResult || kind !== 'outcome'), [], `seed ${seed}`)
        }
        if (hasResult) assert.deepEqual(sameDelays.result, before.result)
      }
    })
  }
}
