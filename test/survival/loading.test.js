'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { tempDir, startNode, launch } = require('../support/child')
const { QUIET, between, covers, onlyStall } = require('../support/expect')
const { WITH_HOST_KIT, ON_LINUX } = require('../support/host-kit')
const { copyPackage, portableProject, wasMonitored, ranUnmonitored } = require('../support/portable-app')

test('loaded 200 times, nothing grows, and a block counts once in each result', ON_LINUX, async () => {
  const app = launch(async ({ loopscope, inPhase, spin, settle }) => {
    const { footprint } = require(process.env.HOST_KIT)
    function loadAgain() {
      for (const file of Object.keys(require.cache)) delete require.cache[file]
      // Node itself keeps every module that this one has loaded.
      module.children.length = 0
      return require('loopscope')
    }
    function usage() {
      globalThis.gc()
      return { ...footprint(), heapBytes: process.memoryUsage().heapUsed, exitListeners: process.listenerCount('exit') }
    }
    const loadMany = async (count) => {
      for (let load = 0; load < count; load++) await inPhase('check', () => void loadAgain().start())
    }
    await loadMany(50)
    const before = usage()
    await loadMany(150)
    const after = usage()
    await settle()
    const readers = [loopscope, loadAgain()].map((copy) => copy.reader())
    const blockMs = await inPhase('timers', () => spin(200))
    await settle()
    return { before, after, blockMs, views: readers.map((reader) => reader.metrics()) }
  }, { ...WITH_HOST_KIT, options: QUIET, execArgv: ['--expose-gc'] })
  const { before, after, blockMs, views } = await app.result()
  for (const name of ['threads', 'descriptors', 'exitListeners']) assert.equal(after[name], before[name], name)
  between(after.heapBytes - before.heapBytes, -Infinity, 2 ** 20, 'the growth of the heap')
  for (const view of views) covers(onlyStall(view).durationMs, blockMs, 'the stall')
  assert.equal(app.stderr, '')
})

test('from two copies of the package, a block and a request count once in each result', ON_LINUX, async () => {
  const app = launch(async ({ loopscope, spin, settle }, copyDir) => {
    const { footprint, serve } = require(process.env.HOST_KIT)
    const before = footprint()
    const copies = [loopscope, require(copyDir)]
    const after = footprint()
    let blockMs
    const get = await serve(() => (blockMs = spin(200)))
    await settle()
    const readers = copies.map((copy) => copy.reader())
    const heard = []
    copies.forEach((copy, index) => copy.on('stall', () => heard.push(index)))
    await get('/')
    await settle()
    const views = readers.map((reader) => reader.metrics())
    return { before, after, blockMs, heard, views, areTwo: copies[0] !== copies[1] }
  }, { ...WITH_HOST_KIT, options: QUIET, input: copyPackage(tempDir()) })
  const { before, after, blockMs, heard, views, areTwo } = await app.result()
  assert.deepEqual([areTwo, heard, app.stderr], [true, [0, 1], ''])
  assert.deepEqual([after.threads, after.descriptors], [before.threads, before.descriptors])
  for (const view of views) {
    covers(onlyStall(view).durationMs, blockMs, 'the stall')
    assert.equal(view.requests, 1)
  }
})

async function runPortable(execArgv, files) {
  const app = startNode([...execArgv, 'app.js'], { cwd: portableProject(files) })
  await app.result()
  return app
}

test('on a platform that says it is win32, the application runs and is warned once', async () => {
  const files = { 'win32.js': "Object.defineProperty(process, 'platform', { value: 'win32' })" }
  ranUnmonitored(await runPortable(['-r', './win32.js'], files), /win32 is not supported.*Linux/)
})

test('with addons forbidden, the application runs and is warned once', async () => {
  ranUnmonitored(await runPortable(['--no-addons']), /addons/)
})

for (const flag of ['--frozen-intrinsics', '--disallow-code-generation-from-strings', '--cpu-prof']) {
  test(`it measures under ${flag}`, async () => {
    wasMonitored(await runPortable([flag, '--no-warnings']))
  })
}
