'use strict'

// The thread pool: compared with a prober's own waits, and harmless to the process.

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { ROOT, launch, run, tempDir } = require('../support/child')

/** For the child: jobs that hold a thread, without using a CPU, until they are released. */
const files = {
  'hold.js': `const fs = require('node:fs')
    require('node:child_process').execFileSync('mkfifo', ['fifo'])
    const fd = fs.openSync('fifo', 'r+')
    module.exports = (count) => {
      const reads = Array.from({ length: count }, () => new Promise((done) => fs.read(fd, Buffer.alloc(1), 0, 1, null, done)))
      return () => {
        fs.writeSync(fd, Buffer.alloc(count))
        return Promise.all(reads)
      }
    }`,
}

function within(value, low, high, what) {
  assert.ok(value >= low && value <= high, `${what} is ${value}, not from ${low} to ${high}`)
}

describe('the thread pool', { skip: process.platform !== 'linux' }, () => {
  test('is null and is not started until the application starts it, at a size that it sets late', async () => {
    const seen = await run(async ({ loopscope, sleep, startWorker }) => {
      const worker = startWorker(() => setInterval(() => {}, 1000))
      await sleep(300)
      const before = [loopscope.metrics().threadPool, /thread_pool\S* \d/.test(require('loopscope/prometheus').text())]
      process.env.UV_THREADPOOL_SIZE = '7'
      await require('node:fs').promises.stat('.')
      process.env.UV_THREADPOOL_SIZE = '9'
      while (!loopscope.metrics().threadPool) await sleep(20)
      await sleep(200)
      const reader = loopscope.reader()
      await sleep(300)
      await worker.terminate()
      return { before, idle: reader.metrics().threadPool }
    })
    assert.deepEqual(seen.before, [null, false])
    assert.deepEqual([seen.idle.size, seen.idle.utilization, seen.idle.wait.maxMs], [7, 0, 0])
  })

  test('blocked file reads count as busy, and a wait counts while it lasts', async () => {
    const seen = await run(async ({ loopscope, sleep, settle }) => {
      const hold = require('./hold')
      const releaseOne = hold(1)
      while (!loopscope.metrics().threadPool) await sleep(20)
      await settle()
      const reader = loopscope.reader()
      await sleep(300)
      const one = reader.metrics().threadPool
      const releaseRest = hold(3)
      const since = performance.now()
      await sleep(1000)
      const during = reader.metrics()
      await Promise.all([releaseOne(), releaseRest()])
      const heldMs = performance.now() - since
      await settle()
      return { one, during, heldMs, all: loopscope.metrics().threadPool }
    }, { files })
    within(seen.one.utilization, 0.25, 0.35, 'utilization with one job')
    within(seen.during.threadPool.utilization, 0.75, 1, 'utilization when full')
    within(seen.during.threadPool.wait.maxMs, 650, seen.heldMs, 'the unfinished wait')
    within(seen.during.threadPool.wait.meanMs, seen.heldMs * 0.25, seen.heldMs * 0.6, 'the mean wait')
    within(seen.all.wait.maxMs, seen.heldMs - 250, seen.heldMs + 50, 'the longest wait')
    within(seen.during.iterations, 0, 6, 'iterations of a loop that slept')
  })

  /** Keeps `jobs` of one kind queued, and times a trivial job beside them. That time includes the loop's lag. */
  const saturate = async ({ loopscope, sleep }, { kind, jobs }) => {
    const { promisify } = require('node:util')
    const { stat, open } = require('node:fs').promises
    const zeros = await open('/dev/zero')
    const buffer = Buffer.alloc(16 << 20)
    const job = {
      scrypt: () => promisify(require('node:crypto').scrypt)('password', 'salt', 32, { N: 4096 }),
      read: () => zeros.read(buffer, 0, buffer.length, 0),
      lookup: () => require('node:dns').promises.lookup('localhost'),
    }[kind]
    let isOver = false
    const load = Array.from({ length: jobs }, async () => {
      for (;;) if (await job() && isOver) return
    })
    do await sleep(300); while (!loopscope.metrics().threadPool)
    const reader = loopscope.reader()
    const probes = []
    for (const end = performance.now() + 1200; performance.now() < end; await sleep(25)) {
      const since = performance.now()
      probes.push(stat('.').then(() => performance.now() - since))
    }
    const { threadPool } = reader.metrics()
    const waits = (await Promise.all(probes)).sort((a, b) => a - b)
    isOver = true
    await Promise.all(load)
    await zeros.close()
    return { threadPool, medianMs: waits[waits.length >> 1] }
  }

  for (const [kind, jobs] of [['scrypt', 24], ['read', 96]]) {
    test(`full of ${kind} jobs, its wait is that of a prober`, async (t) => {
      const { threadPool, medianMs } = await run(saturate, { input: { kind, jobs }, env: { UV_USE_IO_URING: '0' } })
      t.diagnostic(`p50 ${threadPool.wait.p50Ms} ms, the prober's ${medianMs} ms, utilization ${threadPool.utilization}`)
      assert.equal(threadPool.size, 4)
      within(threadPool.utilization, 0.7, 1, 'utilization')
      within(threadPool.wait.p50Ms, medianMs * 0.35, medianMs * 1.5, 'the median wait')
    })
  }

  test('lookups keep other jobs waiting no longer than a prober finds', async (t) => {
    const { threadPool, medianMs } = await run(saturate, { input: { kind: 'lookup', jobs: 2000 } })
    t.diagnostic(`p50 ${threadPool.wait.p50Ms} ms, the prober's ${medianMs} ms, utilization ${threadPool.utilization}`)
    within(threadPool.wait.p50Ms, 0, Math.min(medianMs + 5, 25), 'the median wait')
  })

  test('stop() leaves no thread or descriptor, even while a canary waits', async () => {
    const seen = await run(async ({ sleep }) => {
      const count = () => ['task', 'fd'].map((name) => require('node:fs').readdirSync(`/proc/self/${name}`).length)
      const release = require('./hold')(4)
      const before = count()
      const loopscope = require('loopscope')
      const after = []
      for (let round = 0; round < 2; round++) {
        loopscope.start()
        const reader = loopscope.reader()
        while (!(reader.metrics().threadPool?.wait.maxMs > 20)) await sleep(50)
        loopscope.stop()
        await sleep(20)
        after.push(count())
      }
      await release()
      return { before, after }
    }, { files, load: false })
    assert.deepEqual(seen.after, [seen.before, seen.before])
  })

  test('a process exits cleanly while its side thread still sends canaries', async () => {
    const exit = async ({ loopscope, sleep }) => {
      const { pbkdf2 } = require('node:crypto')
      const work = () => pbkdf2('a', 'b', 50_000, 32, 'sha512', work)
      for (let job = 0; job < 5; job++) work()
      while (!loopscope.metrics().threadPool) await sleep(20)
      process.removeAllListeners('exit')
      process.exit(0)
    }
    for (let round = 0; round < 3; round++) await launch(exit).result()
  })

  test('a worker sees the same pool and ends while it is full; exports and reports count it once', async () => {
    const record = tempDir()
    const seen = await run(async ({ loopscope, sleep, startWorker }) => {
      const prometheus = require('loopscope/prometheus')
      prometheus.includeWorkers()
      await sleep(250)
      const release = require('./hold')(4)
      const worker = startWorker(async ({ sleep }) => {
        const loopscope = require('loopscope')
        require('loopscope/prometheus').reportToMain()
        while (!(loopscope.metrics().threadPool?.wait.maxMs > 300)) await sleep(20)
        require('node:worker_threads').parentPort.postMessage(loopscope.metrics().threadPool.size)
        setInterval(() => {}, 1000)
      })
      const [workerSize] = await require('node:events').once(worker, 'message')
      await worker.terminate()
      await release()
      await sleep(400)
      loopscope.stop()
      return { workerSize, pool: loopscope.metrics().threadPool, text: prometheus.text() }
    }, { files, env: { LOOPSCOPE_RECORD: record }, options: { recordIntervalMs: 100 } })
    assert.equal(seen.workerSize, 4)
    assert.deepEqual(seen.text.match(/^loopscope_thread_pool_size.*/gm), ['loopscope_thread_pool_size 4'])
    const value = (name) => Number(seen.text.match(new RegExp(`^loopscope_thread_pool_${name} (.*)`, 'm'))[1])
    const seconds = value('wait_seconds_count') / 1e6
    within(value('busy_seconds_total') / seconds / 4 / seen.pool.utilization, 0.999, 1.001, 'exported utilization')
    within(value('wait_seconds_sum') / seconds / 1000 / seen.pool.wait.meanMs, 0.999, 1.001, 'exported mean')

    assert.equal(fs.readdirSync(record).length, 2)
    const report = JSON.parse(execFileSync(process.execPath, [path.join(ROOT, 'bin/loopscope.js'), 'report', record, '--json']))
    assert.deepEqual((report.metrics ?? report).threadPool, seen.pool)
  })

  test('an alert rule can watch its wait', async () => {
    const alerts = [{ name: 'pool', metric: 'threadPool.wait.p99Ms', above: 200, windowMs: 1000 }]
    const alert = await run(async ({ loopscope }) => {
      const release = require('./hold')(4)
      const alert = await new Promise((resolve) => loopscope.on('alert', resolve))
      await release()
      return alert
    }, { files, options: { alerts } })
    assert.deepEqual([alert.name, alert.state], ['pool', 'firing'])
  })

  test('LOOPSCOPE_DISABLE=thread-pool turns it off, and says so', async () => {
    const { threadPool, reason } = await run(async ({ loopscope, sleep }) => {
      await require('node:fs').promises.stat('.')
      await sleep(300)
      return loopscope.metrics()
    }, { env: { LOOPSCOPE_DISABLE: 'thread-pool' } })
    assert.equal(threadPool, null)
    assert.match(reason, /threadPool is not measured \(LOOPSCOPE_DISABLE has thread-pool/)
  })
})
