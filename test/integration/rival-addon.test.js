'use strict'

// A host with an addon that wants the sampler's signal, or V8's code events.

const assert = require('node:assert/strict')
const path = require('node:path')
const { before, describe, test } = require('node:test')
const { tempDir, run } = require('../support/child')
const { WITH_SAMPLER, CULPRIT_ENV, assertNamed } = require('../support/culprit')
const { needs, runProgram } = require('../support/other-programs')

const SOURCE = path.resolve(__dirname, '../fixtures/survival/rival.cc')
const HEADERS = path.resolve(process.execPath, '../../include/node')
const ALL_SIGNALS = 64

describe('beside a rival addon', { skip: WITH_SAMPLER.skip || needs('g++').skip }, () => {
  const cwd = tempDir()
  const env = { ...CULPRIT_ENV, SIGNALS: path.join(cwd, 'signals.node'), CODE_EVENTS: path.join(cwd, 'events.node') }

  before(() => {
    const flags = ['-std=c++20', '-shared', '-fPIC', '-I', HEADERS, SOURCE, '-o']
    runProgram('g++', [...flags, env.SIGNALS], { cwd })
    runProgram('g++', [...flags, env.CODE_EVENTS, '-DCODE_EVENTS'], { cwd })
  })

  async function contest({ spin, inPhase, settle }, { addon, take, argument, isFirst, endsInNativeCall = false }) {
    if (!isFirst) require('loopscope')
    const rival = require(process.env[addon])
    rival[take](argument)
    const loopscope = require('loopscope')
    for (let task = 0; task < 50 && !endsInNativeCall && loopscope.metrics().status === 'running'; task++) {
      await inPhase('check', () => require('node:vm').runInThisContext(`(spin) => spin(50) + ${task}`)(spin))
    }
    await settle()
    const found = await require(process.env.CULPRIT).plant(loopscope, { endsInNativeCall })
    loopscope.stop()
    const heard = rival.heard()
    require('node:vm').runInThisContext('(function compiledAfterStop() {})()')
    return { ...found, heard, stillHears: rival.heard() > heard }
  }
  const play = (input) => run(contest, { env, load: false, input })

  test('that owns the highest signals, the sampler takes another', async () => {
    const found = await play({ addon: 'SIGNALS', take: 'takeSignals', argument: 8, isFirst: true, endsInNativeCall: true })
    assertNamed(found)
    assert.equal(found.heard, 0)
  })

  for (const [isFirst, reason] of [[true, /no real-time signal is free/], [false, /has taken over its signal/]]) {
    test(`that takes every signal ${isFirst ? 'first' : 'later'}, it is sent none, and interrupts take over`, async () => {
      const found = await play({ addon: 'SIGNALS', take: 'takeSignals', argument: ALL_SIGNALS, isFirst })
      assertNamed(found, reason)
      // One may have been on its way.
      assert.ok(found.heard <= (isFirst ? 0 : 1), `it was sent ${found.heard}`)
    })
  }

  for (const isFirst of [true, false]) {
    test(`that blocks every signal ${isFirst ? 'first' : 'later'}, interrupts take over`, async () => {
      assertNamed(await play({ addon: 'SIGNALS', take: 'blockSignals', isFirst }), /its signal/)
    })

    test(`that takes the code events ${isFirst ? 'first' : 'later'}, it keeps them, and interrupts take over`, async () => {
      const found = await play({ addon: 'CODE_EVENTS', take: 'takeCodeEvents', isFirst })
      assertNamed(found, isFirst ? /another addon imports V8's code events/ : /code events no longer reach it/)
      assert.ok(found.stillHears)
    })
  }

  test('that takes the code events without importing them, their loss is seen', async () => {
    const found = await play({ addon: 'SIGNALS', take: 'takeCodeEventsUnseen' })
    assertNamed(found, /code events no longer reach it/)
    assert.ok(found.stillHears)
  })

  test('that sleeps, polls and reads with a timeout, no wait is cut short, and its caller is named', async () => {
    const { result: cut, metrics } = await run(({ loopscope, inPhase, spin }) => {
      const { waitThrice } = require(process.env.SIGNALS)
      return loopscope.measure(() => inPhase('timers', function waitOften() {
        let cut = 0
        for (let round = 0; round < 200; round++, spin(0.5)) cut += waitThrice()
        return cut
      }))
    }, { env })
    assert.deepEqual([cut, metrics.status, metrics.hotspots[0].function], [0, 'running', 'waitOften'])
  })

  for (const [addon, take] of [['CODE_EVENTS', 'takeCodeEvents'], ['SIGNALS', 'takeCodeEventsUnseen']]) {
    test(`that has only just called ${take}, stop() leaves them to it`, async () => {
      const heard = await run(({ loopscope }, [addon, take]) => {
        const rival = require(process.env[addon])
        rival[take]()
        loopscope.stop()
        const before = rival.heard()
        require('node:vm').runInThisContext('(function compiledAfterStop() {})()')
        return rival.heard() - before
      }, { env, input: [addon, take] })
      assert.ok(heard > 0)
    })
  }
})
