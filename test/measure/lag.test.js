'use strict'

const assert = require('node:assert/strict')
const { execFileSync, spawn } = require('node:child_process')
const dgram = require('node:dgram')
const fs = require('node:fs')
const net = require('node:net')
const { describe, test } = require('node:test')
const { launch, run } = require('../support/child')
const { NOISE_MS, QUIET, between, near, covers, onlyStall, addsUp } = require('../support/expect')
const { needs } = require('../support/other-programs')

/** Each probe stands for the time since the one before, so a prober that is held up biases nothing. */
function percentile(probes, share) {
  const weighted = probes.slice(1).map((probe, i) => ({ ...probe, weight: probe.sentMs - probes[i].sentMs }))
  let left = share * (probes.at(-1).sentMs - probes[0].sentMs)
  return weighted.sort((a, b) => a.waitMs - b.waitMs).find(({ weight }) => (left -= weight) <= 0).waitMs
}

// Side by side, to spare the suite their sum: together they keep at most two cores busy.
describe('lag', { concurrency: true }, () => {
  test('p90 and p99 are within 10% of what a prober in another process sees', async () => {
    const app = launch(async ({ loopscope, report, inPhase, spin, sleep }) => {
      const probes = []
      const socket = require('node:dgram').createSocket('udp4', (message) => {
        const sentMs = Number(message)
        probes.push({ sentMs, waitMs: Number(process.hrtime.bigint()) / 1e6 - sentMs })
      })
      await new Promise((resolve) => socket.bind(0, '127.0.0.1', resolve))
      report(socket.address().port)
      await require('node:events').once(socket, 'message')
      const { metrics } = await loopscope.measure(async () => {
        probes.length = 0
        for (let i = 0; i < 10; i++) {
          await inPhase('timers', () => spin(200))
          await sleep(250)
        }
      })
      socket.close()
      return { lag: metrics.lag, probes }
    })
    await app.until(() => app.reports.length > 0)
    const [port] = app.reports
    const prober = dgram.createSocket('udp4')
    // Both processes read the same monotonic clock.
    const send = () => prober.send(String(Number(process.hrtime.bigint()) / 1e6), port, '127.0.0.1')
    const timer = setInterval(send, 2)
    const { lag, probes } = await app.result().finally(() => {
      clearInterval(timer)
      prober.close()
    })
    near(lag.p90Ms, percentile(probes, 0.9), 0.1, 'lag.p90Ms')
    near(lag.p99Ms, percentile(probes, 0.99), 0.1, 'lag.p99Ms')
  })

  test('one 3 s block in 6 s is weighted by its time', async () => {
    const { result: blockMs, metrics } = await run(({ loopscope, inPhase, sleep }) => {
      return loopscope.measure(async () => {
        await sleep(1500)
        const blockMs = await inPhase('timers', () => {
          const start = performance.now()
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000)
          return performance.now() - start
        })
        await sleep(1500)
        return blockMs
      })
    }, { options: QUIET })
    const { lag, elapsedMs } = metrics
    covers(lag.maxMs, blockMs, 'lag.maxMs')
    covers(metrics.busy.maxMs, blockMs, 'busy.maxMs')
    covers(onlyStall(metrics).durationMs, blockMs, 'the stall')
    near(elapsedMs, 6000, 0.05, 'elapsedMs')
    near(metrics.utilization, blockMs / elapsedMs, 0.03, 'utilization')
    // An event waits longer than x if it arrives in the first blockMs - x of the block.
    near(lag.p90Ms, blockMs - 0.1 * elapsedMs, 0.03, 'lag.p90Ms')
    near(lag.p99Ms, blockMs - 0.01 * elapsedMs, 0.03, 'lag.p99Ms')
    near(lag.meanMs, blockMs ** 2 / 2 / elapsedMs, 0.05, 'lag.meanMs')
    between(lag.p50Ms, 0, NOISE_MS, 'lag.p50Ms')
    addsUp(metrics)
  })

  test('many quick iterations do not hide a block', async () => {
    const { result: blockMs, metrics } = await run(({ loopscope, inPhase, spin }) => {
      return loopscope.measure(async () => {
        for (let i = 0; i < 5000; i++) await inPhase('check', () => {})
        return inPhase('check', () => spin(300))
      })
    })
    const expectedMs = blockMs - 0.01 * metrics.elapsedMs
    between(metrics.lag.p99Ms, expectedMs * 0.9, expectedMs + NOISE_MS, 'lag.p99Ms')
    assert.ok(metrics.busy.p99Ms < NOISE_MS, `busy.p99Ms is ${metrics.busy.p99Ms}`)
  })
})

describe('a loop that is woken and then waits for a CPU', needs('chrt', 'apt-get install util-linux'), () => {
  /** From the app's first report to its second, the loop's thread gets only what a rival on its core leaves. */
  async function starve(app) {
    await app.until(() => app.reports.length > 0)
    const [, core] = fs.readFileSync('/proc/self/status', 'utf8').match(/^Cpus_allowed_list:\s*(\d+)/m)
    const rival = spawn('taskset', ['-c', core, process.execPath, '-e', 'for (const end = Date.now() + 4000; Date.now() < end;);'])
    execFileSync('taskset', ['-pc', core, String(app.child.pid)])
    execFileSync('chrt', ['--idle', '-p', '0', String(app.child.pid)])
    await app.until(() => app.reports.length > 1).finally(() => rival.kill())
  }

  for (const detail of ['full', 'phases']) {
    test(`has the lag that a prober sees, at detail ${detail}`, async (t) => {
      // A stream, so that one callback gets all that has arrived: lag leaves out the wait behind other callbacks.
      const prober = net.createServer({ noDelay: true }, (socket) => {
        const timer = setInterval(() => socket.write(`${Number(process.hrtime.bigint()) / 1e6}\n`), 10)
        socket.on('error', () => {}).on('close', () => clearInterval(timer))
      })
      await new Promise((resolve) => prober.listen(0, '127.0.0.1', resolve))
      t.after(() => prober.close())
      const app = launch(async ({ loopscope, report, sleep }, port) => {
        const queuedMs = () => require('node:fs').readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[1] / 1e6
        const arrivals = []
        const socket = require('node:net').connect(port, '127.0.0.1')
        socket.on('data', (lines) => arrivals.push([Number(process.hrtime.bigint()) / 1e6, lines]))
        await sleep(100)
        arrivals.length = 0
        const [start, queuedBefore] = [performance.now(), queuedMs()]
        const { result: inside, metrics } = await loopscope.measure(async () => {
          report('ready')
          await sleep(3000)
          report('enough')
          await sleep(200)
          return { queuedMs: queuedMs() - queuedBefore, ms: performance.now() - start }
        })
        const outside = { queuedMs: queuedMs() - queuedBefore, ms: performance.now() - start }
        socket.destroy()
        const probes = arrivals.flatMap(([at, lines]) => {
          return String(lines).trim().split('\n').map(Number).map((sentMs) => ({ sentMs, waitMs: at - sentMs }))
        })
        return { metrics, probes, inside, outside }
      }, { input: prober.address().port, options: { detail } })
      await starve(app)
      const { metrics, probes, inside, outside } = await app.result()
      between(inside.queuedMs, 1000, Infinity, 'the planted wait')
      between(metrics.starvedMs, inside.queuedMs * 0.9, outside.queuedMs * 1.1, 'starvedMs')
      between(metrics.elapsedMs, inside.ms - NOISE_MS, outside.ms + 1, 'elapsedMs')
      const seenMs = percentile(probes, 0.9)
      between(metrics.lag.p90Ms, seenMs * 0.8 - 20, seenMs * 1.2 + 20, 'lag.p90Ms')
      // The kernel may give it turns so often that no wait is a stall.
      const longestWaitMs = Math.max(...probes.map(({ waitMs }) => waitMs))
      t.diagnostic(`${metrics.stalls.count} stalls, and a longest wait of ${longestWaitMs} ms`)
      if (metrics.stalls.count > 0 || longestWaitMs > NOISE_MS) assert.equal(metrics.stalls.longest[0]?.cause, 'starved')
      addsUp(metrics)
    })
  }

  test('is not stalled by that if only loopscope woke it', async () => {
    const app = launch(async ({ loopscope, report, sleep }) => {
      let stalls = []
      loopscope.start({ logger: () => (stalls = loopscope.metrics().stalls.recent), logIntervalMs: 200 })
      await sleep(500)
      const asleepAt = Date.now()
      report('asleep')
      await sleep(3000)
      report('enough')
      return stalls.filter(({ startedAt }) => startedAt > asleepAt && startedAt < asleepAt + 2900)
    })
    await starve(app)
    // The logger's own work can be kept waiting too, but then the stall has more in it than the wait.
    const waits = (await app.result()).filter((stall) => stall.starvedMs === stall.durationMs)
    // Now and then the thread loses the CPU on its way into the sleep.
    assert.ok(waits.length <= 1, JSON.stringify(waits))
  })
})
