'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { describe, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { launch, run } = require('../support/child')
const { NOISE_MS, QUIET, between, covers, inStack, noStall, addsUp } = require('../support/expect')

const ON_LINUX = { skip: process.platform !== 'linux' }

describe('a loop that sleeps', { concurrency: 3 }, () => {
  test('is not busy, and has no lag', async () => {
    const { metrics } = await run(({ loopscope, sleep }) => loopscope.measure(() => sleep(2000)))
    between(metrics.busy.totalMs, 0, 20, 'busy.totalMs')
    between(metrics.lag.p99Ms, 0, 1, 'lag.p99Ms')
    between(metrics.waitMs, 1975, metrics.elapsedMs, 'waitMs')
    noStall(metrics)
    addsUp(metrics)
  })

  test('is woken no more often than unmonitored', ON_LINUX, async () => {
    const countWakeUps = async ({ loopscope, sleep }) => {
      const sleeps = () => {
        const status = require('node:fs').readFileSync('/proc/thread-self/status', 'utf8')
        return Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(status)[1])
      }
      loopscope.start({ logger: () => {} })
      loopscope.on('stall', () => {})
      await sleep(100)
      const before = sleeps()
      await sleep(2000)
      return { wakeUps: sleeps() - before, iterations: loopscope.metrics().iterations }
    }
    const [on, off] = await Promise.all([run(countWakeUps), run(countWakeUps, { env: { LOOPSCOPE: 'off' } })])
    // V8's own helper threads can cost a switch or two.
    between(on.wakeUps, 0, off.wakeUps + 2, 'wake-ups')
    between(on.iterations, 1, 12, 'iterations')
  })

  test('lets the side thread doze', ON_LINUX, async () => {
    async function wakeUps(detail) {
      const app = launch(({ report, sleep }) => {
        report('asleep')
        return sleep(20_000)
      }, { options: { detail }, execArgv: ['--no-memory-reducer'] })
      // Counted from outside, since the sampler keeps looking for two seconds after any work.
      const tasks = `/proc/${app.child.pid}/task`
      const sideThreadSleeps = () => fs.readdirSync(tasks)
        .map((id) => fs.readFileSync(`${tasks}/${id}/status`, 'utf8'))
        .filter((status) => status.startsWith('Name:\tloopscope\n'))
        .reduce((sum, status) => sum + Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(status)[1]), 0)
      await app.until(() => app.reports.length > 0)
      await sleep(2500)
      const before = sideThreadSleeps()
      await sleep(5400)
      const count = sideThreadSleeps() - before
      app.child.kill()
      return count
    }
    // Six looks, and the second of polling that follows one disturbance.
    const most = 35
    const [dozing, polling] = await Promise.all([wakeUps('full'), wakeUps('phases')])
    between(dozing, 1, most, 'wake-ups')
    between(polling, 2 * most, Infinity, 'wake-ups at a detail that never dozes')
  })

  test('for long enough to doze still has fresh figures, short windows and a culprit', async () => {
    const { sleptMs, whole, recent, stalled } = await run(async ({ loopscope, sleep, spin }) => {
      await sleep(2500)
      const [reader, start] = [loopscope.reader(), performance.now()]
      await sleep(5400)
      const [sleptMs, whole, recent] = [performance.now() - start, reader.metrics(), loopscope.metrics({ windowMs: 1000 })]
      const stalled = await loopscope.measure(() => (function afterTheLull() { spin(150) })())
      return { sleptMs, whole, recent, stalled: stalled.metrics }
    }, { execArgv: ['--no-memory-reducer'] })
    between(whole.elapsedMs, sleptMs - 100 - NOISE_MS, sleptMs + 100 + NOISE_MS, 'elapsedMs')
    between(recent.elapsedMs, 1000, 1200 + NOISE_MS, 'the window')
    inStack(stalled.stalls.recent[0].stack, 'afterTheLull')
  })

  test('with an open socket has no stall', async () => {
    const { metrics } = await run(async ({ loopscope, socketPair, sleep }) => {
      const [client, peer] = await socketPair()
      peer.resume()
      const measured = await loopscope.measure(() => sleep(300))
      client.end()
      return measured
    })
    noStall(metrics)
    between(metrics.lag.p90Ms, 0, 1, 'lag.p90Ms')
    between(metrics.phases.poll.totalMs, 0, NOISE_MS, 'poll.totalMs')
  })

  test('counts the wait of an iteration that has not finished', async () => {
    const { sleptMs, metrics } = await run(async ({ loopscope, sleep }) => {
      const start = performance.now()
      await sleep(600)
      return { sleptMs: performance.now() - start, metrics: loopscope.metrics() }
    })
    between(metrics.waitMs, sleptMs - 100 - NOISE_MS, metrics.elapsedMs, 'waitMs')
    addsUp(metrics)
  })
})

test('heavy work in the thread pool is no stall', async () => {
  const { result: workMs, metrics } = await run(({ loopscope, unitsFor }) => {
    const crypto = require('node:crypto')
    const pbkdf2 = require('node:util').promisify(crypto.pbkdf2)
    const rounds = unitsFor(200, 10_000, (n) => crypto.pbkdf2Sync('a', 'b', n, 32, 'sha256'))
    return loopscope.measure(async () => {
      const start = performance.now()
      await Promise.all([1, 2].map(() => pbkdf2('a', 'b', rounds, 32, 'sha256')))
      return performance.now() - start
    })
  }, { options: QUIET })
  noStall(metrics)
  between(metrics.busy.totalMs, 0, NOISE_MS, 'busy.totalMs')
  covers(metrics.elapsedMs, workMs, 'elapsedMs')
})

// libuv forgets the time it has slept when a signal interrupts its poll.
for (const [detail, errorMs] of [['full', 0], ['phases', 50]]) {
  describe(`a signal in the middle of a sleep is no work, at detail ${detail}`, { concurrency: true }, () => {
    const stayedIdle = (metrics) => {
      noStall(metrics)
      between(metrics.busy.totalMs, 0, errorMs + NOISE_MS, 'busy.totalMs')
      between(metrics.waitMs, 300, metrics.elapsedMs, 'waitMs')
      addsUp(metrics)
    }

    test('SIGCHLD, with no timer pending', async () => {
      const { metrics } = await run(({ loopscope }) => {
        const sleeper = require('node:child_process').spawn('sleep', ['0.6'])
        const exited = require('node:events').once(sleeper, 'exit')
        return loopscope.measure(() => exited)
      }, { options: { detail } })
      stayedIdle(metrics)
    })

    test('SIGUSR2 with a handler, with a timer pending', async () => {
      const app = launch(({ loopscope, report }) => loopscope.measure(() => new Promise((resolve) => {
        const timer = setTimeout(() => resolve('no signal'), 10_000)
        process.once('SIGUSR2', (signal) => {
          clearTimeout(timer)
          resolve(signal)
        })
        report('asleep')
      })), { options: { detail } })
      await app.until(() => app.reports.length > 0)
      await sleep(500)
      app.child.kill('SIGUSR2')
      const { result, metrics } = await app.result()
      assert.equal(result, 'SIGUSR2')
      stayedIdle(metrics)
    })
  })
}

test("at detail phases, a profiler's signals turn no sleep into work", async () => {
  const { metrics } = await run(async ({ loopscope, sleep }) => {
    const timer = setInterval(() => {}, 30)
    await sleep(500)
    const measured = await loopscope.measure(() => sleep(1500))
    clearInterval(timer)
    return measured
  }, { options: { detail: 'phases' }, execArgv: ['--cpu-prof', '--cpu-prof-interval=10000'] })
  between(metrics.busy.totalMs, 0, 2 * NOISE_MS, 'busy.totalMs')
  addsUp(metrics)
})
