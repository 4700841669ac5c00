'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT, project, run, startNode } = require('../support/child')
const { linksResolve } = require('../support/installed')

const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8')

function runDocumentedUnitTest(pause) {
  const [, example] = read('docs/refactoring.md').match(/### Catch a storm in a unit test\s+```js\n([^]*?)```/)
  const groups = `exports.expandGroups = async () => { for (let i = 0; i < 2000; i++) await (i % 20 ? null : ${pause}) }`
  return startNode(['groups.test.js'], { cwd: project({ 'groups.js': groups, 'groups.test.js': example }) }).ended
}

test("the refactoring page's unit test fails on a storm, and passes with a yield", async () => {
  const storm = await runDocumentedUnitTest('null')
  assert.equal(storm.code, 1)
  assert.match(storm.stdout, /20\d\d microtasks in one drain/)
  assert.equal((await runDocumentedUnitTest('new Promise(setImmediate)')).code, 0)
})

test('the async library uses the queues as the refactoring page says', async () => {
  const queues = await run(async ({ loopscope }) => {
    const async = require('async')
    const steps = Array.from({ length: 1000 }, () => (next) => next())
    const joinedBy = (defer) => () => async.eachSeries(steps, (step, next) => defer(next))
    const ways = {
      waterfall: () => async.waterfall(steps),
      parallel: () => async.parallel(steps),
      eachSeries: joinedBy((next) => next()),
      'async.nextTick': joinedBy(async.nextTick),
      'async.setImmediate': joinedBy(async.setImmediate),
      setImmediate: joinedBy(setImmediate),
    }
    const queues = {}
    for (const [name, work] of Object.entries(ways)) {
      const { iterations, microtasks } = (await loopscope.measure(work)).metrics
      queues[name] = iterations >= 1000 ? 'loop' : microtasks.perDrain.max >= 1000 ? 'microtasks' : 'neither'
    }
    return queues
  })
  assert.deepEqual(queues, {
    waterfall: 'neither',
    parallel: 'neither',
    eachSeries: 'neither',
    'async.nextTick': 'neither',
    'async.setImmediate': 'microtasks',
    setImmediate: 'loop',
  })
})

test('every link between pages leads to a file and a heading', () => linksResolve(ROOT))
