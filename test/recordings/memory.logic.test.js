'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { recordsOf, saved } = require('../fixtures/recording-v1')

const OLDER = path.join(__dirname, '../fixtures/recording-v2.ndjson')
const [MODEL] = recordsOf(OLDER)

/** The lines of one thread, a second apart, each with that live heap. */
function thread(run, heapLiveLimit, lives) {
  return lives.map((heapLive, seq) => {
    const bytes = { heapUsed: heapLive, heapLive, heapLiveLimit, heapLimit: heapLiveLimit + 10, external: 5 }
    const from = MODEL.from + seq * 1000
    return `${JSON.stringify({ ...MODEL, run, seq, from, to: from + 1000, memory: { bytes, external: { first: 5, peak: 5 } } })}\n`
  })
}

test('a merge has the last figures of the thread nearest its limit, in whatever order its lines come', () => {
  const lines = [...thread('large', 1000, [990, 600, 500]), ...thread('small', 100, [20, 95, 90])]
  for (const order of [lines, [...lines].reverse()]) {
    const { figures: { memory }, memoryCourses: { heapLive } } = readReport([saved(order.join(''))])
    assert.deepEqual([memory.heapLiveBytes, memory.heapPressure, memory.rssBytes], [90, 0.9, null])
    assert.deepEqual([heapLive.firstBytes, heapLive.peakBytes, heapLive.lastBytes], [20, 95, 90])
  }
})

test('what an older recording lacks is null', () => {
  const { figures: { memory, threadPool, stalls } } = readReport([OLDER])
  assert.deepEqual([memory, threadPool.lookupWait, stalls.recent[0].heapPressure], [null, null, null])
  assert.equal(typeof threadPool.wait.p99Ms, 'number')
})
