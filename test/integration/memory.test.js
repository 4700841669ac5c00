'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { between, near, addsUp } = require('../support/expect')
const { WITH_HOST_KIT, ON_LINUX } = require('../support/host-kit')

const MB = 2 ** 20
// A young generation of fixed size, so that V8's own growth is not taken for a leak.
const execArgv = ['--expose-gc', '--min-semi-space-size=1', '--max-semi-space-size=1']
const settings = { ...WITH_HOST_KIT, execArgv, timeoutMs: 600_000 }

test('over ten million iterations that nobody reads, memory stays flat and each is counted', ON_LINUX, async () => {
  const { sizes, metrics } = await run(async ({ loopscope, settle }) => {
    const { footprint } = require(process.env.HOST_KIT)
    const iterate = (left) => new Promise(function next(resolve) {
      if (left-- === 0) resolve()
      else setImmediate(next, resolve)
    })
    const sizes = []
    for (let million = 0; million < 10; million++) {
      await iterate(1e6)
      globalThis.gc()
      sizes.push(footprint().rssBytes)
    }
    await settle()
    return { sizes, metrics: loopscope.metrics() }
  }, settings)
  // One byte kept for each iteration would be twice this.
  between(sizes.at(-1) - sizes[1], -Infinity, 4 * MB, `the growth in ${sizes}`)
  between(metrics.iterations, 1e7, 1e7 + 1000, 'iterations')
  assert.equal(metrics.status, 'running')
  near(metrics.busy.count + metrics.dropped, metrics.iterations, 0.001, 'the samples kept and dropped')
  addsUp(metrics)
})

test('restarts, detail switches, readers and measure() leave no memory behind', ON_LINUX, async () => {
  const { first, last } = await run(async ({ loopscope }) => {
    const { footprint } = require(process.env.HOST_KIT)
    async function churn(rounds) {
      for (let round = 0; round < rounds; round++) {
        loopscope.stop()
        loopscope.start({ detail: round % 2 ? 'full' : 'phases' })
        loopscope.reader().metrics()
        await loopscope.measure(() => {})
        // Node-API frees what a collection found only in a later iteration.
        if (round % 50 === 0) globalThis.gc()
      }
      return footprint()
    }
    return { first: await churn(1000), last: await churn(3000) }
  }, settings)
  between(last.rssBytes - first.rssBytes, -Infinity, 6 * MB, 'the growth over 3,000 rounds')
  assert.deepEqual([last.threads, last.descriptors], [first.threads, first.descriptors])
})
