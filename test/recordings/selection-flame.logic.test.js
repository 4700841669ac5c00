'use strict'

// The tree that a flame graph draws, and what a search finds in it.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { searchFlame } = require('../../lib/report/page/flame-search')
const { comparedTimes, flameTree, functionTotals } = require('../../lib/report/page/flame-tree')

const frame = (name, file, id) => [{ function: name, file, line: 0, column: 0 }, id]
const library = (name) => `/app/node_modules/${name}/index.js`
const outline = ({ name, value, children }) => `${name} ${value}${children.length > 0 ? ` [${children.map(outline).join(', ')}]` : ''}`

/** Two inline handlers. The second has a callback, which begins on the line that calls it. */
function handlers(timesMs, firstLine = 1, file = '/app/a.js') {
  const frames = [0, 1, 2].map((id) => frame('<anonymous>', file, id))
  const lines = [[0, 1], [10, 11], [11]].map((offsets) => offsets.map((offset) => firstLine + offset))
  const samples = [[0, 'GET /a', false], [1, 'GET /b', false], [2, 'GET /b', false]]
  return { stacks: { frames, nodes: [[null, 0], [null, 1], [1, 2]] }, samples, lines, timesMs }
}

function found(query, profile) {
  const side = { profile, divisor: 1, directory: '/app/' }
  return searchFlame(query, flameTree(profile, { fold: true, divisor: 1 }), side).value
}

test('a flame graph folds dependencies and recursion, and loses no time', () => {
  const frames = [['emit', 'node:events'], ['next', library('express')], ['walk', '/app/a.js'], ['clone', library('lodash')], ['base', library('lodash')]]
  const stacks = { frames: frames.map((each, id) => frame(...each, id)), nodes: [[null, 0], [0, 1], [1, 2], [2, 2], [3, 3], [4, 4], [null, 2]] }
  const samples = [[5, null, false], [2, null, false], [6, null, true], [null, null, true]]
  const profile = { stacks, samples, lines: frames.map(() => []), timesMs: [8, 4, 2, 2] }
  const lost = '(callers not kept) 1 [walk 1], (stack not kept) 1'
  const folded = flameTree(profile, { fold: true, divisor: 2 })
  assert.equal(outline(folded), `all 8 [express 6 [walk 6 [clone (lodash) 4]], ${lost}]`)
  assert.equal(outline(flameTree(profile, { fold: false, divisor: 2 })), `all 8 [emit 6 [next 6 [walk 6 [clone 4 [base 4]]]], ${lost}]`)
  assert.equal(functionTotals(folded, ({ id }) => id)({ id: 2 }), 7)
  const queries = ['BASE', 'clone (lodash)', 'clone (lodash index.js)', '(stack not kept)', 'all', 'walk', '(', '']
  assert.deepEqual(queries.map((query) => found(query, profile)), [8, 8, 8, 2, 16, 14, 12, 0])
})

test('anonymous functions stay apart, also where one calls another', () => {
  const profile = handlers([1, 2, 4])
  assert.equal(outline(flameTree(profile, { fold: true, divisor: 1 })), 'all 7 [<anonymous> (a.js:1) 1, <anonymous> (a.js:11) 6 [<anonymous> (a.js:12) 4]]')
  const queries = ['<anonymous> (a.js:12)', 'a.js:12', 'a.js:1', '/app/a.js:2:7', 'file:///app/a.js:2', 'b.js:2', 'a.js']
  assert.deepEqual(queries.map((query) => found(query, profile)), [4, 6, 1, 1, 1, 0, 7])
})

test('a comparison finds the one inline handler that grew, though all have moved', () => {
  const trees = [handlers([1, 2, 4]), handlers([9, 2, 4], 30, '/new/a.js')].map((profile) => flameTree(profile, { fold: true, divisor: 1 }))
  assert.deepEqual(trees[1].children.map(comparedTimes(trees)), [{ times: [1, 9], route: 'GET /a' }, { times: [6, 6], route: 'GET /b' }])
})
