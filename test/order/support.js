'use strict'

// Collaborators whose calls take a chosen number of turns of the loop, so that no test depends on real time.

const fs = require('node:fs')
const { promisify } = require('node:util')
const { differences, trace } = require('loopscope/order')

const METHODS = ['a', 'b', 'c', 'd', 'get', 'put']
const ITEMS = [1, 2, 3, 4, 5, 6, 7]

function afterTurns(turns, callback) {
  setImmediate(turns > 1 ? () => afterTurns(turns - 1, callback) : callback)
}

/** From 1 to 9 turns, the same for one seed. */
function randomTurns(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1)
  return () => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x297a2d39
    return 1 + ((state >>> 8) % 9)
  }
}

/**
 * Each method calls back if it is given a callback, and returns a promise otherwise. `turns` may give 0 for an
 * answer at once, or 'tick'. `fails` is a method's name, or a name and its first argument, as in 'get 3'.
 */
function service({ turns = (name) => ({ a: 2, b: 6 })[name] ?? 3, fails } = {}) {
  function answer(name, input, callback) {
    const error = [name, `${name} ${input}`].includes(fails) ? new Error(`${fails} failed`) : null
    const done = () => callback(error, `${name}(${input ?? ''})`)
    const delay = turns(name, input)
    if (delay === 0) done()
    else if (delay === 'tick') process.nextTick(done)
    else afterTurns(delay, done)
  }
  const method = (name) => (...args) => {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : null
    return callback ? answer(name, args[0], callback) : promisify(answer)(name, args[0])
  }
  return { ...Object.fromEntries(METHODS.map((name) => [name, method(name)])), log() {}, count() {} }
}

/** Traces `flow(db)`. The result is its value, or its error's message. */
function run(flow, settings) {
  const db = service(settings)
  const work = async () => flow(db)
  return trace(() => work().catch((error) => error.message), { watch: { db }, graceMs: 60_000, values: settings?.values })
}

async function compare(before, after, settings, afterSettings = settings) {
  return differences((await run(before, settings)).trace, (await run(after, afterSettings)).trace)
}

function kindsOf(found) {
  return [...new Set(found.map(({ kind }) => kind))].sort()
}

/** For flows that are written for their order alone, with whatever arguments and results. */
function ofOrder(found) {
  return found.filter(({ kind }) => kind !== 'arguments' && kind !== 'outcome')
}

/** Each difference's kind, and its message up to the lines. */
function sentencesOf(found) {
  return found.map(({ kind, message }) => [kind, message.split(/ \((before|after): /)[0]])
}

const PAGE = fs.readFileSync(require.resolve('../../docs/refactoring.md'), 'utf8')
const HELPERS = PAGE.match(/need a helper:\s+```js\n([^]*?)```/)[1]
/** The helpers that the refactoring page tells users to copy. */
const helpers = new Function(`${HELPERS}; return { untilError, eachLimit, queue }`)()

module.exports = { ITEMS, PAGE, helpers, afterTurns, randomTurns, service, run, compare, kindsOf, ofOrder, sentencesOf }
