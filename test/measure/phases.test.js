'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const {
  PHASES, REACHABLE_PHASES, NOISE_MS, QUIET, between, covers, onlyStall, addsUp,
} = require('../support/expect')

function landsIn(phase, { result: plantedMs, metrics }) {
  covers(metrics.phases[phase].totalMs, plantedMs, `${phase}.totalMs`)
  covers(metrics.phases[phase].maxMs, plantedMs, `${phase}.maxMs`)
  for (const other of PHASES.filter((name) => name !== phase)) {
    between(metrics.phases[other].totalMs, 0, NOISE_MS, `${other}.totalMs`)
  }
  const stall = onlyStall(metrics)
  assert.equal(stall.phase, phase)
  covers(stall.durationMs, plantedMs, 'the stall')
  addsUp(metrics)
}

for (const detail of ['full', 'phases']) {
  test(`a block lands in its own phase and no other, at detail ${detail}`, async (t) => {
    const measured = await run(async ({ loopscope, inPhase, spin }, phases) => {
      // The first sockets make Node load modules, which is real work in other phases.
      for (const phase of phases) await inPhase(phase, () => {})
      const results = {}
      for (const phase of phases) {
        results[phase] = await loopscope.measure(() => inPhase(phase, () => spin(130)))
      }
      return results
    }, { input: REACHABLE_PHASES, options: { ...QUIET, detail } })
    for (const phase of REACHABLE_PHASES) await t.test(phase, () => landsIn(phase, measured[phase]))
  })
}

test('a timer that fell due during an earlier phase is charged to timers', async () => {
  landsIn('timers', await run(({ loopscope, spin }) => loopscope.measure(() => new Promise((resolve) => {
    setImmediate(() => {
      setTimeout(() => resolve(spin(150)), 1)
      spin(10)
    })
  })), { options: QUIET }))
})

test('a block in a socket handler is poll work, though a long timer is pending', async () => {
  landsIn('poll', await run(async ({ loopscope, socketPair, spin }) => {
    const timer = setTimeout(() => {}, 10_000)
    const [client, peer] = await socketPair()
    const measured = await loopscope.measure(() => new Promise((resolve) => {
      peer.once('data', () => resolve(spin(200)))
      client.write('x')
    }))
    clearTimeout(timer)
    client.end()
    return measured
  }, { options: QUIET }))
})

test('blocks in three phases of one iteration are one stall, in the phase that took longest', async () => {
  const { result, metrics } = await run(({ loopscope, inPhase, spin }) => loopscope.measure(() => {
    return inPhase('poll', () => {
      const later = [inPhase('check', () => spin(200)), inPhase('timers', () => spin(30))]
      return Promise.all([spin(30), ...later])
    })
  }), { options: QUIET })
  const [pollMs, checkMs, timersMs] = result
  covers(metrics.phases.poll.totalMs, pollMs, 'poll')
  covers(metrics.phases.check.totalMs, checkMs, 'check')
  covers(metrics.phases.timers.totalMs, timersMs, 'timers')
  covers(metrics.busy.maxMs, pollMs + checkMs + timersMs, 'busy.maxMs')
  assert.equal(onlyStall(metrics).phase, 'check')
})

test('fractions of a millisecond are kept', async () => {
  const { result: plantedMs, metrics } = await run(({ loopscope, inPhase, spin }) => {
    return loopscope.measure(async () => {
      let total = 0
      for (let i = 0; i < 1000; i++) total += await inPhase('check', () => spin(0.3))
      return total
    })
  })
  between(metrics.phases.check.totalMs, plantedMs, plantedMs * 1.5 + NOISE_MS, 'check.totalMs')
  between(metrics.phases.check.p50Ms, 0.297, 0.6, 'check.p50Ms')
  between(metrics.iterations, 1000, 1010, 'iterations')
  between(metrics.busy.count, 1000, 1010, 'busy.count')
  assert.equal(metrics.dropped, 0)
  addsUp(metrics)
})

test('under mixed work the figures add up, and utilization agrees with Node', async () => {
  const { result, metrics } = await run(({ loopscope, inPhase, spin, sleep }, phases) => {
    return loopscope.measure(async () => {
      const start = performance.now()
      const before = performance.eventLoopUtilization()
      for (let i = 0; i < 50; i++) {
        await inPhase(phases[i % phases.length], () => spin(4))
        await sleep(6)
      }
      return { ...performance.eventLoopUtilization(before), elapsedMs: performance.now() - start }
    })
  }, { input: REACHABLE_PHASES })
  addsUp(metrics)
  covers(metrics.elapsedMs, result.elapsedMs, 'elapsedMs')
  // Node counts the wait for a CPU after a wake-up as idle.
  const starvedMs = metrics.starvedMs ?? 0
  between(metrics.utilization, result.utilization - 0.05, result.utilization + 0.05 + starvedMs / metrics.elapsedMs, 'utilization')
  between(metrics.busy.totalMs, result.active * 0.95, result.active * 1.05 + NOISE_MS + starvedMs, 'busy.totalMs')
})

test("from and to are the wall clock's instants at the ends of the span", async () => {
  const { before, result: [began, ended], after, metrics } = await run(async ({ loopscope, spin, sleep }) => {
    await sleep(200)
    const before = Date.now()
    const measured = await loopscope.measure(async () => {
      const began = Date.now()
      await sleep(150)
      spin(100)
      return [began, Date.now()]
    })
    return { before, ...measured, after: Date.now() }
  })
  // Date.now() drops the fraction.
  between(metrics.from, before - 2, began + 2, 'from')
  between(metrics.to, ended - 2, after + 2, 'to')
})

test('HTTP server requests are counted, and client requests are not', async () => {
  const { metrics } = await run(async ({ loopscope }) => {
    const { once } = require('node:events')
    const http = require('node:http')
    const server = http.createServer((request, response) => response.end('ok')).listen(0, '127.0.0.1')
    await once(server, 'listening')
    const get = async () => {
      const request = http.get({ host: '127.0.0.1', port: server.address().port, agent: false })
      const [response] = await once(request, 'response')
      await once(response.resume(), 'end')
    }
    await get()
    const measured = await loopscope.measure(async () => {
      for (let i = 0; i < 25; i++) await get()
    })
    server.close()
    return measured
  })
  assert.equal(metrics.requests, 25)
})
