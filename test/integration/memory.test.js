'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { WITH_SAMPLER, CULPRIT_ENV, assertNamed } = require('../support/culprit')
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
    return { first: await churn(3000), last: await churn(3000) }
  }, settings)
  between(last.rssBytes - first.rssBytes, -Infinity, 6 * MB, 'the growth over 3,000 rounds')
  assert.deepEqual([last.threads, last.descriptors], [first.threads, first.descriptors])
})

test('memory stays bounded while code is generated without end, and new code is still named', WITH_SAMPLER, async () => {
  const { sizes, found } = await run(async ({ loopscope }) => {
    const vm = require('node:vm')
    const body = 'sum += Math.abs(sum);'.repeat(40)
    const sizes = []
    for (let stretch = 0, made = 0; stretch < 6; stretch++) {
      for (let task = 0; task < 300; task++) {
        for (let each = 0; each < 100; each++) {
          const source = `(function made${++made}(sum) { ${body} return /x${made}/.test(sum) })(1)`
          vm.runInThisContext(source, `/generated/${made}.js`)
        }
        await new Promise(setImmediate)
        if (task % 20 === 0) globalThis.gc()
      }
      sizes.push(process.memoryUsage.rss())
    }
    return { sizes, found: await require(process.env.CULPRIT).plant(loopscope) }
  }, { ...settings, env: CULPRIT_ENV, execArgv: [...execArgv, '--no-compilation-cache'] })
  // The positions of the last 90,000 functions alone would be 170 MB. The table of code may still be filling its 24 MB.
  between(sizes.at(-1) - sizes[2], -Infinity, 32 * MB, `the growth in ${sizes}`)
  assertNamed(found)
})

for (const [when, staysOn] of [['before loading', false], ['before a restart', false], ['after loading', true]]) {
  test(`a large heap ${when} ${staysOn ? 'leaves the sampler on' : 'keeps the sampler off'}`, WITH_SAMPLER, async () => {
    const found = await run(async (kit, [when, staysOn]) => {
      if (when !== 'before loading') require('loopscope')
      globalThis.kept = Array.from({ length: 10 }, () => new Array(2 ** 20).fill(0.5))
      const loopscope = require('loopscope')
      if (when === 'before a restart') loopscope.stop()
      loopscope.start({ stallThresholdMs: 40 })
      return require(process.env.CULPRIT).plant(loopscope, { endsInNativeCall: staysOn })
    }, { env: CULPRIT_ENV, load: false, input: [when, staysOn] })
    assertNamed(found, !staysOn && /heap of over \d+ MB .* load loopscope earlier/)
  })
}
