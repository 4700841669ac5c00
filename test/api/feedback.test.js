'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { withoutFeedback } = require('../../lib/monitor/listener-feedback')
const { run } = require('../support/child')
const { between } = require('../support/expect')

/** A loop on a fake clock, with one listener. `block` says whether the listener heard of that stall. */
function fakeLoop({ isAsync }) {
  let now = 0
  const heard = []
  const pending = []
  const emit = withoutFeedback((stall, onSettled) => {
    heard.push(stall)
    return isAsync ? pending.push(onSettled) && 1 : 0
  }, () => now)
  return {
    heard,
    idle: (ms) => (now += ms),
    settle: () => pending.splice(0).forEach((onSettled) => onSettled()),
    block(name, during) {
      const stack = name && [{ function: name, file: name.startsWith('node::') ? 'node:native' : 'a.js' }]
      const stall = { startedAt: now, durationMs: 70, cause: 'callback', phase: 'poll', stack }
      now += 70
      during?.()
      emit(stall)
      return heard.includes(stall)
    },
  }
}

for (const isAsync of [true, false]) {
  for (const names of [['dump'], ['dump', 'compress'], [null]]) {
    test(`the stalls of ${isAsync ? 'an async' : 'a deferring'} listener in ${JSON.stringify(names)} die out`, () => {
      const loop = fakeLoop({ isAsync })
      let isHeard = loop.block(names[0] && 'render')
      for (let turn = 0; isHeard && turn < 100; turn++) isHeard = loop.block(names[turn % names.length], loop.settle)
      between(loop.heard.length, 2, 1 + 3 * names.length, 'calls')
    })
  }
}

test("a listener's stalls in Node's own code die out, though the application has had the same", () => {
  const loop = fakeLoop({ isAsync: true })
  let turns = 0
  while (turns < 100 && loop.block('node::Deserialize', loop.settle)) turns++
  between(turns, 1, 4, 'calls')
})

test("the application's stalls reach a listener that is still waiting", () => {
  const loop = fakeLoop({ isAsync: true })
  for (const name of ['render', 'render', 'parse', 'render', 'hash', 'render']) assert.ok(loop.block(name), name)
})

test('stalls that were held back arrive once their kind comes with no listener at work', () => {
  const loop = fakeLoop({ isAsync: true })
  for (const name of ['render', 'parse', 'parse', 'parse']) loop.block(name)
  loop.settle()
  loop.idle(100)
  loop.block('parse')
  assert.deepEqual(loop.heard.map((stall) => stall.startedAt), [0, 70, 140, 210, 380])
})

for (const input of ['listener', 'logger']) {
  test(`a ${input} that blocks after an await lets the loop come to rest`, async () => {
    const calls = await run(async ({ loopscope, inPhase, spin, sleep }, role) => {
      let calls = 0
      async function slow() {
        calls++
        await require('node:fs').promises.stat('.')
        spin(70)
      }
      if (role === 'logger') loopscope.start({ logger: slow })
      else loopscope.on('stall', slow)
      await inPhase('timers', () => spin(100))
      for (let before = -1; before !== calls && calls < 20; await sleep(400)) before = calls
      return calls
    }, { input })
    between(calls, 1, 10, 'calls')
  })
}
