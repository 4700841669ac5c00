'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { createStallLimit } = require('../../lib/monitor/stall-limit')
const { run } = require('../support/child')
const { between } = require('../support/expect')

/** Offers stalls, each as `[gapMs, durationMs]`. Gives for each its `withheld`, or `-` if it was not delivered. */
function offer(stalls) {
  let [now, heard] = [0, null]
  const limit = createStallLimit((stall) => (heard = stall))
  const outcomes = stalls.map(([gapMs, durationMs]) => {
    heard = null
    limit.offer({ startedAt: now + gapMs, durationMs })
    now += gapMs + durationMs
    return heard?.withheld ?? '-'
  })
  return { outcomes: outcomes.join(''), counts: [limit.takeWithheld(), limit.takeWithheld()] }
}

const times = (count, stall) => Array(count).fill(stall)

for (const [what, stalls, outcomes] of [
  ['stalls a second apart are all delivered', times(6, [1000, 70]), '000000'],
  ['stalls without end give three, a pause of a second, and three more', times(13, [0, 250]), '000----400---'],
  ['a chain of long stalls is broken too', times(4, [900, 60_000]), '000-'],
  ['a clearly worse stall is delivered in the pause', [...times(4, [0, 60]), [0, 900], [0, 900]], '000-1-'],
  ['a clock that is set back silences nothing', [...times(3, [0, 60]), [-3_600_000, 60]], '0000'],
]) {
  test(what, () => assert.deepEqual(offer(stalls), { outcomes, counts: [outcomes.split('-').length - 1, 0] }))
}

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
