'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { NOISE_MS, QUIET, between, covers, onlyStall, addsUp } = require('../support/expect')

async function blockOnce({ loopscope, inPhase, spin }) {
  const records = []
  loopscope.start({ logger: (record) => records.push(record) })
  const measured = await loopscope.measure(() => inPhase('timers', () => spin(150)))
  return { ...measured, statusRecords: records.filter((record) => record.event === 'loopscope.status') }
}

/** The names of the figures that are null. */
function unmeasured(metrics) {
  const stall = onlyStall(metrics)
  const figures = {
    tasks: metrics.tasks,
    'timers.tasks': metrics.phases.timers.tasks,
    drains: metrics.microtasks && metrics.microtasks.drains,
    executed: metrics.microtasks && metrics.microtasks.executed,
    perDrain: metrics.microtasks && metrics.microtasks.perDrain,
    nextTick: metrics.nextTick,
    gc: metrics.gc,
    'stall.gcMs': stall.gcMs,
    'stall.microtasks': stall.microtasks,
    'stall.stack': stall.stack,
  }
  return Object.keys(figures).filter((name) => figures[name] === null)
}

const COUNTS = ['executed', 'perDrain', 'stall.microtasks']
const TASKS = ['tasks', 'timers.tasks', 'drains', 'nextTick', ...COUNTS]
const GC = ['gc', 'stall.gcMs']

test('with everything available, nothing is null', async () => {
  const { metrics, statusRecords } = await run(blockOnce, { options: QUIET })
  assert.deepEqual([metrics.status, metrics.reason, statusRecords], ['running', null, []])
  assert.deepEqual(unmeasured(metrics), [])
})

test('at detail phases, what needs V8 is null and nothing is wrong', async () => {
  const { metrics, statusRecords } = await run(blockOnce, { options: { ...QUIET, detail: 'phases' } })
  assert.deepEqual([metrics.status, metrics.reason, statusRecords], ['running', null, []])
  assert.deepEqual(unmeasured(metrics).sort(), [...TASKS, ...GC, 'stall.stack'].sort())
  assert.deepEqual([metrics.microtasks, metrics.blockers, onlyStall(metrics).cause], [null, [], null])
})

const features = {
  tasks: { lost: [...TASKS, 'stall.stack'], reason: /task/i },
  'microtask-count': { lost: COUNTS, reason: /microtask/i },
  gc: { lost: GC, reason: /gc|garbage/i },
  stacks: { lost: ['stall.stack'], reason: /stack/i },
  'gc,stacks': { lost: [...GC, 'stall.stack'], reason: /^(?=.*(gc|garbage))(?=.*stack)/is },
}
for (const [feature, { lost, reason }] of Object.entries(features)) {
  test(`without ${feature}, only that is null, and the reason is given`, async () => {
    const env = { LOOPSCOPE_DISABLE: feature }
    const { result: blockMs, metrics, statusRecords } = await run(blockOnce, { env, options: QUIET })
    assert.equal(metrics.status, 'degraded')
    assert.match(metrics.reason, reason)
    assert.deepEqual(unmeasured(metrics).sort(), [...lost].sort())
    covers(metrics.phases.timers.totalMs, blockMs, 'timers.totalMs')
    assert.deepEqual(statusRecords.map((record) => record.reason), [metrics.reason])
  })
}

test("without libuv's private fields, poll stays apart and the rest is charged to check", async () => {
  const measured = await run(async ({ loopscope, inPhase, spin, sleep }) => {
    // The first socket makes Node load modules, which is real work in other phases.
    await inPhase('close', () => {})
    const results = {}
    for (const phase of ['poll', 'timers', 'close']) {
      results[phase] = await loopscope.measure(() => sleep(80).then(() => inPhase(phase, () => spin(130))))
    }
    return results
  }, { env: { LOOPSCOPE_DISABLE: 'private-fields' }, options: QUIET })
  for (const [phase, { result: blockMs, metrics }] of Object.entries(measured)) {
    const [charged, other] = phase === 'poll' ? ['poll', 'check'] : ['check', 'poll']
    assert.equal(metrics.status, 'degraded')
    for (const merged of [/timers/, /pending/, /close/, /check/]) assert.match(metrics.reason, merged)
    covers(metrics.phases[charged].totalMs, blockMs, `${charged}.totalMs`)
    between(metrics.phases[other].totalMs, 0, NOISE_MS, `${other}.totalMs`)
    covers(metrics.lag.maxMs, blockMs, 'lag.maxMs')
    // A stall does not claim to know which of the merged phases it was in.
    assert.equal(onlyStall(metrics).phase, phase === 'poll' ? 'poll' : null)
    addsUp(metrics)
  }
})
