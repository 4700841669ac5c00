'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { KIT, launch, run } = require('../support/child')
const { NOISE_MS, QUIET, between, covers, onlyStall, noStall, addsUp, inStack } = require('../support/expect')

test('a worker has a monitor of its own', async () => {
  const { main, worker, threadId, code } = await run(async ({ loopscope, startWorker, settle }) => {
    const { once } = require('node:events')
    const thread = startWorker(async ({ inPhase, spin, settle }) => {
      const loopscope = require('loopscope')
      const records = []
      loopscope.start({ stallThresholdMs: 100, logger: (record) => records.push(record) })
      const topLevelMs = spin(150)
      const blockMs = await inPhase('check', function busyWorker() {
        return spin(200)
      })
      await settle()
      const outcome = { topLevelMs, blockMs, records, metrics: loopscope.metrics() }
      loopscope.stop()
      require('node:worker_threads').parentPort.postMessage(outcome)
    })
    const { threadId } = thread
    const [[worker], [code]] = await Promise.all([once(thread, 'message'), once(thread, 'exit')])
    await settle()
    return { main: loopscope.metrics(), worker, threadId, code }
  }, { options: QUIET })
  const stall = onlyStall(worker.metrics)
  covers(stall.durationMs, worker.blockMs, "the worker's stall")
  assert.equal(stall.phase, 'check')
  inStack(stall.stack, 'busyWorker')
  between(worker.metrics.startupMs, worker.topLevelMs, worker.topLevelMs + 2 * NOISE_MS, 'startupMs')
  addsUp(worker.metrics)
  assert.equal(worker.records.find((record) => record.event === 'loopscope.stall').threadId, threadId)
  assert.equal(code, 0)
  assert.equal(main.status, 'running')
  noStall(main)
})

test("a block on the main thread is not the worker's", async () => {
  const { main, worker } = await run(async ({ loopscope, startWorker, inPhase, spin }) => {
    const { once } = require('node:events')
    const thread = startWorker(({ settle }) => {
      const { parentPort } = require('node:worker_threads')
      const loopscope = require('loopscope')
      loopscope.start({ stallThresholdMs: 100 })
      parentPort.once('message', () => settle().then(() => parentPort.postMessage(loopscope.metrics())))
      parentPort.postMessage('ready')
    })
    await once(thread, 'message')
    const main = await loopscope.measure(() => inPhase('timers', () => spin(200)))
    thread.postMessage('report')
    return { main, worker: (await once(thread, 'message'))[0] }
  }, { options: QUIET })
  covers(onlyStall(main.metrics).durationMs, main.result, 'the stall')
  noStall(worker)
  between(worker.waitMs, main.result, worker.elapsedMs, "the worker's waitMs")
})

test('a worker may end in any way, and the main thread goes on measuring', async () => {
  const { endings, measured } = await run(async ({ loopscope, startWorker, inPhase, spin, sleep }) => {
    const endings = {}
    for (const workerData of ['return', 'exit', 'throw', 'idle', 'spin', 'storm']) {
      const thread = startWorker(({ spin }) => {
        const { parentPort, workerData } = require('node:worker_threads')
        require('loopscope').start({ stallThresholdMs: 5, logger: () => {} })
        setTimeout(async () => {
          if (workerData === 'return') return
          if (workerData === 'exit') process.exit(3)
          if (workerData === 'throw') throw new Error('planted')
          parentPort.postMessage('terminate me')
          if (workerData === 'idle') setInterval(() => {}, 1000)
          if (workerData === 'spin') spin(Infinity)
          while (workerData === 'storm') await null
        }, 1)
      }, { workerData })
      thread.on('message', () => sleep(40).then(() => thread.terminate())).on('error', () => {})
      endings[workerData] = await new Promise((resolve) => thread.on('exit', resolve))
    }
    return { endings, measured: await loopscope.measure(() => inPhase('timers', () => spin(130))) }
  }, { options: QUIET })
  assert.deepEqual(endings, { return: 0, exit: 3, throw: 1, idle: 1, spin: 1, storm: 1 })
  covers(onlyStall(measured.metrics).durationMs, measured.result, 'the stall')
})

test("a Piscina worker is asleep between its jobs, and each job is a task", async () => {
  const task = `const loopscope = require('loopscope')
loopscope.start({ stallThresholdMs: 100, hangAfterMs: 500 })
module.exports = (ms) => ms ? require(${JSON.stringify(KIT)}).spin(ms) : loopscope.metrics()`
  const app = launch(async ({ sleep }) => {
    const pool = new (require('piscina'))({ filename: require.resolve('./task.js'), minThreads: 1, maxThreads: 1 })
    await pool.run(1)
    await sleep(1200)
    const jobMs = await pool.run(200)
    await sleep(300)
    const metrics = await pool.run(0)
    await pool.destroy()
    return { jobMs, metrics }
  }, { files: { 'task.js': task } })
  const { jobMs, metrics } = await app.result()
  assert.equal(app.stderr, '')
  covers(onlyStall(metrics).durationMs, jobMs, 'the stall')
  covers(metrics.tasks.maxMs, jobMs, 'the longest task')
  between(metrics.waitMs, 1300, metrics.elapsedMs - jobMs, 'waitMs')
})

test("a worker's Atomics.wait works as before, is a stall if it has a limit, and is put back by stop()", async () => {
  const outcome = await run(async ({ startWorker }) => {
    const thread = startWorker(async ({ inPhase }) => {
      const original = Atomics.wait
      const loopscope = require('loopscope')
      loopscope.start({ stallThresholdMs: 100 })
      const cells = new Int32Array(new SharedArrayBuffer(4))
      const { result, metrics } = await loopscope.measure(() => inPhase('timers', () => {
        const results = [Atomics.wait(cells, 0, 1), Atomics.wait(cells, 0, 0, 200), Atomics.wait.name, Atomics.wait.length]
        try {
          return Atomics.wait(cells, 9, 0)
        } catch (error) {
          return [...results, error.name]
        }
      }))
      loopscope.stop()
      require('node:worker_threads').parentPort.postMessage({ result, metrics, restored: Atomics.wait === original })
    })
    return (await require('node:events').once(thread, 'message'))[0]
  })
  assert.deepEqual([outcome.result, outcome.restored], [['not-equal', 'timed-out', 'wait', 4, 'RangeError'], true])
  between(onlyStall(outcome.metrics).durationMs, 199, Infinity, 'the stall')
})
