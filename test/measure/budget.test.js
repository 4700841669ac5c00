'use strict'

// `detail: 'auto'` under load, in real processes.

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { between, near, inStack } = require('../support/expect')

/** Keeps the loop full of short tasks, in every shape that Node has, and counts them. */
const LOAD = `
module.exports = async ({ socketPair, sleep }) => {
  const load = { tasks: 0, microtasks: 0, isOn: true }
  const microtask = () => { load.microtasks++ }
  const thenTick = () => { load.microtasks++; process.nextTick(() => {}) }
  const shapes = [() => {}, () => queueMicrotask(microtask), () => process.nextTick(queueMicrotask, microtask), () => queueMicrotask(thenTick)]
  const sockets = (await Promise.all([1, 2, 3, 4].map(socketPair))).flat()
  for (const socket of sockets) {
    socket.setNoDelay().on('error', () => {}).on('data', () => {
      shapes[load.tasks++ % 4]()
      socket.write('x')
    }).write('x')
  }
  const step = () => {
    shapes[load.tasks++ % 2]()
    if (load.isOn) setImmediate(step)
  }
  for (let chain = 0; chain < 4; chain++) step()
  load.stop = () => {
    load.isOn = false
    for (const socket of sockets) socket.destroy()
  }
  while (load.tasks < 20000) await sleep(20)
  return load
}`
const files = { 'load.js': LOAD }

test('under load a few tasks are timed, and stand for all of them', async () => {
  const [auto, full] = await run(async (kit) => {
    const load = await require('./load')(kit)
    const span = async (ms) => {
      const [reader, { tasks, microtasks }] = [kit.loopscope.reader(), load]
      await kit.sleep(ms)
      return { metrics: reader.metrics(), tasks: load.tasks - tasks, microtasks: load.microtasks - microtasks }
    }
    const spans = [await span(3000), (await kit.loopscope.measure(() => span(2000))).result]
    load.stop()
    return spans
  }, { files })
  between(auto.metrics.coverage, 0.005, 0.3, 'coverage')
  near(auto.metrics.timedMs, auto.metrics.coverage * auto.metrics.busy.totalMs, 0.001, 'timedMs')
  assert.equal(full.metrics.coverage, 1)
  const drains = ({ metrics }) => metrics.microtasks.drains.count / metrics.microtasks.executed
  const ticks = ({ metrics }) => metrics.nextTick.count / metrics.tasks.count
  const inPoll = ({ metrics }) => metrics.phases.poll.tasks / metrics.tasks.count
  near(auto.metrics.tasks.count / auto.tasks, full.metrics.tasks.count / full.tasks, 0.1, 'tasks for each callback')
  near(auto.metrics.microtasks.executed, auto.microtasks, 0.1, 'microtasks')
  for (const ratio of [drains, ticks, inPoll]) near(ratio(auto), ratio(full), 0.1, ratio.name)
})

test('a short test is timed in full, and so is any load with LOOPSCOPE=full', async () => {
  const short = await run(async ({ loopscope, settle }) => {
    for (let task = 0; task < 2000; task++) await new Promise(setImmediate)
    await settle()
    return loopscope.metrics()
  })
  const loaded = await run(async (kit) => {
    (await require('./load')(kit)).stop()
    await kit.settle()
    return kit.loopscope.metrics()
  }, { files, env: { LOOPSCOPE: 'full' } })
  assert.deepEqual([short.coverage, loaded.coverage], [1, 1])
  between(short.phases.check.tasks, 2000, 2005, 'tasks')
})

test('under load every stall has its cause and its function, and every large drain is counted', async () => {
  const { stalls, metrics } = await run(async (kit) => {
    const { loopscope, inPhase, sleep } = kit
    const cell = new Int32Array(new SharedArrayBuffer(4))
    const until = () => performance.now() + 120
    const plants = {
      computes() { for (const end = until(); performance.now() < end;); },
      sleeps() { Atomics.wait(cell, 0, 0, 120) },
      async awaits() { for (const end = until(); performance.now() < end;) await JSON.stringify(Array(200).fill(end)) },
      async resumes() { await null; for (const end = until(); performance.now() < end;); },
      async wakes() {
        await Atomics.waitAsync(cell, 0, 0, 5).value
        for (const end = until(); performance.now() < end;) await JSON.stringify(Array(200).fill(end))
      },
    }
    const load = await require('./load')(kit)
    const [reader, stalls] = [loopscope.reader(), []]
    for (let round = 0; round < 4; round++) {
      for (const [name, plant] of Object.entries(plants)) {
        await sleep(300)
        const own = loopscope.reader()
        await inPhase(round % 2 ? 'poll' : 'check', plant)
        await sleep(20)
        stalls.push([name, own.metrics().stalls.longest[0]])
      }
    }
    load.stop()
    return { stalls, metrics: reader.metrics() }
  }, { files })
  const causes = { computes: 'callback', sleeps: 'callback', awaits: 'microtasks', resumes: 'callback', wakes: 'microtasks' }
  for (const [name, stall] of stalls) {
    assert.equal(stall.cause, causes[name], JSON.stringify([name, stall]))
    inStack(stall.stack, name)
  }
  assert.deepEqual([metrics.microtasks.largeDrains, metrics.microtasks.storms], [12, 8])
})

test('under load every storm is counted, however short', async () => {
  const { coverage, microtasks } = await run(async (kit) => {
    const load = await require('./load')(kit)
    const reader = kit.loopscope.reader()
    for (let storm = 0; storm < 20; storm++) {
      await kit.sleep(20)
      await kit.inPhase(['poll', 'check', 'timers'][storm % 3], async () => { for (let i = 0; i < 1500; i++) await null })
    }
    await kit.settle()
    load.stop()
    return reader.metrics()
  }, { files })
  assert.equal(microtasks.storms, 20)
  between(microtasks.perDrain.max, 1490, 1520, 'perDrain.max')
  assert.ok(coverage < 0.5, `coverage is ${coverage}`)
})

test('one tick stays alive, since a full collection without one slows nextTick for good', async () => {
  const isAlive = await run(async ({ sleep }) => {
    const ticks = []
    const hook = require('node:async_hooks').createHook({
      init: (id, type, trigger, resource) => type === 'TickObject' && ticks.push(new WeakRef(resource)),
    }).enable()
    require('loopscope')
    hook.disable()
    await sleep(10)
    globalThis.gc()
    return ticks.some((tick) => tick.deref())
  }, { load: false, execArgv: ['--expose-gc'] })
  assert.equal(isAlive, true)
})
