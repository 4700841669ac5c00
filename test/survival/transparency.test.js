'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { launch, run } = require('../support/child')
const { between } = require('../support/expect')

const OFF = { env: { LOOPSCOPE: 'off' } }

test('callbacks run in the same order as unmonitored', async () => {
  async function trace({ inPhase, socketPair, spin }) {
    const order = []
    const note = (name) => {
      order.push(name)
      Promise.resolve().then(() => {
        order.push(`${name} then`)
        process.nextTick(() => order.push(`${name} tick from then`))
      })
      process.nextTick(() => order.push(`${name} tick`))
      queueMicrotask(() => order.push(`${name} microtask`))
    }
    for (let round = 0; round < 3; round++) {
      const [client, peer] = await socketPair()
      await inPhase('poll', () => new Promise((resolve) => {
        note('poll')
        for (const n of [1, 2]) setTimeout(note, 1, `timer ${n}`)
        for (const n of [1, 2]) setImmediate(note, `immediate ${n}`)
        setImmediate(() => setImmediate(() => resolve(note('next iteration'))))
        client.on('close', () => note('close')).destroy()
        // Makes the timers due in this iteration, so that the order does not depend on the machine.
        spin(10)
      }))
      await inPhase('check', () => peer.destroy())
    }
    return order
  }
  const expected = await run(trace, OFF)
  assert.equal(expected.length, 3 * 7 * 5)
  assert.deepEqual(await run(trace), expected)
})

test('AsyncLocalStorage keeps its context through storms and stack captures', async () => {
  const { wrong, outside, stalls } = await run(async ({ loopscope, inPhase }) => {
    const storage = new (require('node:async_hooks').AsyncLocalStorage)()
    let wrong = 0
    const request = (id) => storage.run(id, async () => {
      for (const phase of ['timers', 'poll', 'check']) {
        await inPhase(phase, () => (wrong += storage.getStore() !== id))
        for (const end = Date.now() + 30; Date.now() < end;) {
          await null
          wrong += storage.getStore() !== id
        }
      }
    })
    const { metrics } = await loopscope.measure(() => Promise.all([1, 2, 3].map(request)))
    return { wrong, outside: storage.getStore() ?? null, stalls: metrics.stalls.count }
  }, { options: { stallThresholdMs: 10 } })
  assert.deepEqual({ wrong, outside }, { wrong: 0, outside: null })
  between(stalls, 1, Infinity, 'stalls')
})

test('rejections are reported at the same moments as unmonitored', async () => {
  async function trace({ inPhase }) {
    const order = []
    process.on('unhandledRejection', (reason) => order.push(`unhandled ${reason}`))
    process.on('rejectionHandled', () => order.push('handled late'))
    for (const phase of ['timers', 'poll', 'check']) {
      const [late] = await inPhase(phase, () => {
        const inTime = Promise.reject('in time')
        queueMicrotask(() => inTime.catch(() => order.push('caught')))
        return [Promise.reject(phase)]
      })
      await inPhase('check', () => late.catch(() => order.push('caught late')))
      await inPhase('check', () => order.push('next'))
    }
    return order
  }
  const expected = await run(trace, OFF)
  assert.equal(expected.length, 15)
  assert.deepEqual(await run(trace), expected)
})

for (const kind of ['exception', 'rejection']) {
  test(`an unhandled ${kind} still ends the process with its own error`, async () => {
    const app = launch(({ spin }, kind) => {
      setTimeout(() => {
        spin(60)
        if (kind === 'exception') throw new Error('planted')
        Promise.reject(new Error('planted'))
      }, 1)
    }, { input: kind })
    await app.ended
    assert.equal(app.code, 1)
    assert.match(app.stderr, /Error: planted/)
  })
}

test('tasks are still told apart after callbacks that throw', async () => {
  const { metrics } = await run(async ({ loopscope, inPhase, sleep }) => {
    process.on('uncaughtException', () => {})
    const fail = () => { throw new Error('planted') }
    setImmediate(fail)
    setTimeout(fail, 1)
    require('node:fs').stat('.', fail)
    queueMicrotask(fail)
    await sleep(30)
    return loopscope.measure(async () => {
      for (let i = 0; i < 50; i++) await inPhase('check', () => {})
      await sleep(200)
    })
  })
  between(metrics.phases.check.tasks, 50, 56, 'check.tasks')
  between(metrics.tasks.maxMs, 0, 100, 'tasks.maxMs')
})

test('it patches no global, and turns on no promise hook', async () => {
  const outcome = await run(async ({ inPhase, spin }) => {
    // Node itself wraps process.chdir when this is first loaded.
    require('node:worker_threads')
    const owners = [globalThis, process, Promise, Promise.prototype, Error, require('node:timers')]
    const members = () => owners.flatMap((owner) => {
      return Object.entries(Object.getOwnPropertyDescriptors(owner))
        .filter(([, { value }]) => typeof value === 'function')
        .map(([name, { value }]) => ({ owner, name, value }))
    })
    const before = members()
    const { stackTraceLimit, prepareStackTrace } = Error
    await require('loopscope').measure(() => inPhase('timers', () => spin(60)))
    await null
    return {
      patched: before.filter(({ owner, name, value }) => owner[name] !== value).map(({ name }) => name),
      sameStacks: Error.stackTraceLimit === stackTraceLimit && Error.prepareStackTrace === prepareStackTrace,
      // A promise has an async id only while a hook tracks it.
      promiseKeys: Object.getOwnPropertySymbols(Promise.resolve()).map(String),
    }
  }, { load: false })
  assert.deepEqual(outcome, { patched: [], sameStacks: true, promiseKeys: [] })
})

test('stopping in the middle of a storm or a capture leaves nothing behind', async () => {
  const { rounds, status } = await run(async ({ loopscope, inPhase, spin }) => {
    let rounds = 0
    for (; rounds < 12; rounds++) {
      loopscope.start({ stallThresholdMs: 2 })
      await inPhase('check', () => {})
      await inPhase(rounds % 2 ? 'poll' : 'timers', async () => {
        for (const end = Date.now() + 8; Date.now() < end;) await null
        // A capture asked for during this native call is still queued when stop() begins.
        require('node:crypto').pbkdf2Sync('a', 'b', 10_000, 32, 'sha256')
        loopscope.stop()
        globalThis.gc()
        for (let i = 0; i < 1000; i++) await null
        spin(2)
      })
    }
    return { rounds, status: loopscope.metrics().status }
  }, { execArgv: ['--expose-gc'] })
  assert.deepEqual({ rounds, status }, { rounds: 12, status: 'stopped' })
})
