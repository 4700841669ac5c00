'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { FAMILIES } = require('../../lib/exporters/catalog')
const { ROOT, NODE_MAJOR, project, run, startNode } = require('../support/child')
const { between, near, covers } = require('../support/expect')
const { NEEDS_HOOKS } = require('../support/hooks')

const CLIENTS = ['prom-client', ...(NODE_MAJOR >= 22 ? ['@prometheus-io/client'] : [])]

/** The samples of an exposition, by name and sorted labels. */
function parse(text) {
  const samples = new Map()
  for (const line of text.split('\n').filter((line) => line && !line.startsWith('#'))) {
    const [, name, labels = '', value] = line.match(/^(\w+)(?:\{(.*)\})? (\S+)$/s)
    const pairs = labels.match(/\w+="(?:[^"\\]|\\.)*"/g)?.sort()
    const key = pairs ? `${name}{${pairs}}` : name
    assert.ok(!samples.has(key), `${key} appears twice`)
    samples.set(key, Number(value))
  }
  return samples
}

const select = (samples, pattern) => [...samples].filter(([key]) => pattern.test(key))
const total = (samples, pattern) => select(samples, pattern).reduce((sum, [, value]) => sum + value, 0)
const ours = (text) => new Map(select(parse(text), /^loopscope_/))

/** But for the gauges of the present, and for blockers, whose series end when they stop blocking. */
function nothingFalls(scrapes) {
  scrapes.slice(1).forEach((later, index) => {
    for (const [key, value] of select(scrapes[index], /^(?!loopscope_(status|heap_|external_|rss_|blocker_))/)) {
      assert.ok(later.get(key) >= value, `${key} fell from ${value} to ${later.get(key)}`)
    }
  })
}

describe('text()', { concurrency: true }, () => {
  test('lag buckets hold whole microseconds of time, and no series ever falls', async () => {
    const { blockMs, texts, metrics } = await run(async ({ loopscope, inPhase, spin, sleep, settle }) => {
      const { text } = require('loopscope/prometheus')
      const texts = [text()]
      await settle()
      const blockMs = await inPhase('timers', () => spin(400))
      await sleep(10)
      for (let i = 0; i < 20; i++) {
        spin(i / 5)
        await sleep(10)
        texts.push(text())
      }
      await settle()
      loopscope.stop()
      return { blockMs, texts: [...texts, text()], metrics: loopscope.metrics() }
    })
    const scrapes = texts.map(parse)
    nothingFalls(scrapes)
    const last = scrapes.at(-1)
    const count = last.get('loopscope_lag_seconds_count')
    const buckets = select(last, /^loopscope_lag_seconds_bucket/).map(([, value]) => value)
    assert.deepEqual(buckets, [...buckets].sort((a, b) => a - b))
    assert.equal(buckets.at(-1), count)
    assert.ok(buckets.every(Number.isSafeInteger), `${buckets}`)
    near(buckets[0] / 1000, metrics.waitMs, 1e-3, 'time with no lag')
    near(last.get('loopscope_lag_seconds_sum') / count * 1000, metrics.lag.meanMs, 0.02, 'the mean')
    near(count / 1000, metrics.elapsedMs, 0.01, 'the count')
    const aboveMs = (count - last.get('loopscope_lag_seconds_bucket{le="0.25"}')) / 1000
    // On a busy machine, loading the exporter can be a long iteration too.
    const long = metrics.stalls.recent.map(({ durationMs }) => durationMs).filter((ms) => ms > 250)
    covers(long.at(-1), blockMs, 'the block')
    near(aboveMs + 250 * long.length, long.reduce((sum, ms) => sum + ms), 0.01, 'the time in long iterations')
  })

  test('figures that are not measured are left out', async () => {
    const text = await run(() => require('loopscope/prometheus').text(), { options: { detail: 'phases' } })
    assert.match(text, /^loopscope_phase_seconds_total/m)
    assert.doesNotMatch(text, /loopscope\w*(task|drain|next_tick|_gc_)/)
  })

  test('after an internal error, scrapes go on and say so', NEEDS_HOOKS, async () => {
    const text = await run(async ({ loopscope, sleep }, instance) => {
      require(instance).internal.native.provokePanic()
      while (loopscope.metrics().status === 'running') await sleep(20)
      return require('loopscope/prometheus').text()
    }, { hooks: true, input: path.join(ROOT, 'lib', 'monitor', 'instance') })
    assert.equal(parse(text).get('loopscope_status{status="degraded"}'), 1)
  })

  test('named imports work, and load no package', async () => {
    const cwd = project({
      'app.mjs': `
        import { createRequire } from 'node:module'
        import { register, text, contentType, includeWorkers, reportToMain } from 'loopscope/prometheus'
        import { producer } from 'loopscope/otel'
        const loaded = Object.keys(createRequire(import.meta.url).cache)
        console.log(JSON.stringify(loaded.filter((file) => file.startsWith(process.argv[2]))))`,
    })
    const app = startNode(['app.mjs', path.join(ROOT, 'node_modules')], { cwd })
    await app.result()
    assert.deepEqual(JSON.parse(app.stdout), [])
  })

  test('docs/fleet.md lists every metric', () => {
    const page = fs.readFileSync(path.join(ROOT, 'docs', 'fleet.md'), 'utf8')
    for (const { prometheus, otel } of FAMILIES) assert.ok(page.includes(`| \`${prometheus}\` | \`${otel}\` |`), otel)
  })
})

for (const client of CLIENTS) {
  describe(client, { concurrency: true }, () => {
    test('every way of reading a registry gives what text() gives', async () => {
      const seen = await run(async ({ loopscope, settle }, client) => {
        const { Registry, AggregatorRegistry, collectDefaultMetrics } = require(client)
        const { register, text } = require('loopscope/prometheus')
        const registry = new Registry()
        collectDefaultMetrics({ register: registry })
        register(registry)
        await settle()
        loopscope.stop()
        const reads = { plain: await registry.metrics() }
        registry.resetMetrics()
        reads.reset = await registry.metrics()
        registry.setContentType(Registry.OPENMETRICS_CONTENT_TYPE)
        reads.openMetrics = await registry.metrics()
        register(registry)
        reads.registeredTwice = await registry.metrics()
        reads.json = await AggregatorRegistry.aggregate([await registry.getMetricsAsJSON()]).metrics()
        registry.setContentType(Registry.PROMETHEUS_CONTENT_TYPE)
        reads.plainAgain = await registry.metrics()
        reads.merged = await Registry.merge([registry, new Registry()]).metrics()
        registry.clear()
        register(registry)
        reads.cleared = await registry.metrics()
        return { reads, text: text() }
      }, { input: client, options: { labels: { version: '1' } } })
      for (const [how, text] of Object.entries(seen.reads)) assert.deepEqual(ours(text), parse(seen.text), how)
      assert.match(seen.reads.plain, /^nodejs_eventloop_lag_seconds /m)
      assert.match(seen.reads.openMetrics, /^# TYPE loopscope_stalls counter$/m)
    })

    test("labels stay text, get legal names, and win over the registry's defaults", async () => {
      const labels = { version: 'a"} 1\nb\\', 'app.name': 'é', app_name: 'x', le: 'y', '1st': 'z', __name__: 'n' }
      const texts = await run(async ({ loopscope }, { client, labels }) => {
        const { Registry, AggregatorRegistry } = require(client)
        const { register, text } = require('loopscope/prometheus')
        const registry = new Registry()
        registry.setDefaultLabels({ zone: 'eu', version: 'default' })
        register(registry)
        await registry.metrics()
        loopscope.start({ labels })
        const json = await registry.getMetricsAsJSON()
        return [text(), await registry.metrics(), await AggregatorRegistry.aggregate([json]).metrics()]
      }, { input: { client, labels } })
      const expected = 'app_name="x",app_name_="é",label_1st="z",label___name__="n",label_le="y",' +
        String.raw`version="a\"} 1\nb\\"`
      const [own, ...throughRegistry] = texts.map(parse)
      assert.ok(own.has(`loopscope_iterations_total{${expected}}`), texts[0])
      const withDefault = `loopscope_iterations_total{${expected},zone="eu"}`
      for (const samples of throughRegistry) assert.ok(samples.has(withDefault))
    })

    test('each scrape calls the binary once, and sees new figures', async () => {
      const { calls, texts } = await run(async ({ settle }, { client, instance }) => {
        const { internal } = require(instance)
        const { cumulative } = internal.native
        let calls = 0
        internal.native = { cumulative: (bounds) => ++calls && cumulative(bounds) }
        const registry = new (require(client).Registry)()
        require('loopscope/prometheus').register(registry)
        const texts = [await registry.metrics()]
        await settle()
        texts.push(await registry.metrics())
        await registry.getMetricsAsJSON()
        return { calls, texts }
      }, { input: { client, instance: path.join(ROOT, 'lib', 'monitor', 'instance') } })
      assert.equal(calls, 3)
      const [before, after] = texts.map((text) => parse(text).get('loopscope_wait_seconds_total'))
      assert.ok(after > before)
    })

    test('with LOOPSCOPE=off there is only the status', async () => {
      const texts = await run(async (_, client) => {
        const { register, text, includeWorkers } = require('loopscope/prometheus')
        const { register: registry } = require(client)
        includeWorkers()
        register(registry)
        return [text(), await registry.metrics()]
      }, { input: client, env: { LOOPSCOPE: 'off' } })
      assert.equal(texts[0], texts[1])
      assert.equal(select(parse(texts[0]), /^(?!loopscope_status)/).length, 0)
      assert.equal(parse(texts[0]).get('loopscope_status{status="stopped"}'), 1)
    })

    test('four cluster workers block 200 ms each: the merged count is 4', async () => {
      const { text, blocks } = await run(async ({ loopscope, inPhase, settle }, { client, options }) => {
        const cluster = require('node:cluster')
        const { once } = require('node:events')
        const { AggregatorRegistry, register: registry } = require(client)
        const aggregator = new AggregatorRegistry()
        if (cluster.isWorker) {
          require('loopscope/prometheus').register(registry)
          // Only now, since four processes loading modules at once could stall.
          await settle()
          loopscope.start(options)
          const blockMs = await inPhase('timers', () => {
            const began = performance.now()
            Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200)
            return performance.now() - began
          })
          await settle()
          loopscope.stop()
          return void process.send({ blockMs, maxMs: loopscope.metrics().lag.maxMs })
        }
        const workers = Array.from({ length: 4 }, () => cluster.fork())
        const blocks = await Promise.all(workers.map((worker) => new Promise((resolve) => {
          worker.on('message', (message) => message.blockMs && resolve(message))
        })))
        const text = await aggregator.clusterMetrics()
        await Promise.all(workers.map((worker) => worker.process.kill() && once(worker, 'exit')))
        return { text, blocks }
      }, { input: { client, options: { stallThresholdMs: 180 } }, options: { stallThresholdMs: 60_000 } })
      const merged = parse(text)
      assert.equal(total(merged, /^loopscope_stalls_total/), 4)
      assert.equal(merged.get('loopscope_status{status="stopped"}'), 4)
      const plantedMs = blocks.reduce((sum, { blockMs }) => sum + blockMs, 0)
      covers(merged.get('loopscope_stall_seconds_total') * 1000 / 4, plantedMs / 4, 'the mean stall')
      near(merged.get('loopscope_lag_max_seconds') * 1000, Math.max(...blocks.map((b) => b.maxMs)), 1e-6, 'the max')
    })
  })
}

test('register() refuses what is not a registry', async () => {
  const message = await run(() => {
    try {
      require('loopscope/prometheus').register(require('prom-client'))
    } catch (error) {
      return `${error}`
    }
  })
  assert.match(message, /^TypeError: loopscope: registry must be a Registry/)
})

describe('worker threads', () => {
  test('a worker that is blocked for good shows what it did before, also once it is terminated', async () => {
    const texts = await run(async ({ startWorker, sleep }) => {
      const { includeWorkers, text } = require('loopscope/prometheus')
      const worker = startWorker(async ({ inPhase, spin, settle }) => {
        require('loopscope/prometheus').reportToMain()
        await settle()
        await inPhase('timers', () => spin(100))
        await settle()
        require('node:worker_threads').parentPort.postMessage('blocking')
        spin(Infinity)
      })
      await require('node:events').once(worker, 'message')
      const texts = [text()]
      includeWorkers()
      while (!/^loopscope_stall_seconds_total\{thread="worker"\} (?!0$)/m.test(text())) await sleep(20)
      texts.push(text())
      await worker.terminate()
      return [...texts, text()]
    })
    assert.doesNotMatch(texts[0], /thread=/)
    nothingFalls(texts.map(parse))
    assert.ok(parse(texts[2]).get('loopscope_stall_seconds_total{thread="worker"}') >= 0.099)
  })

  test('a Piscina pool reports, though its workers never return to their loops', async () => {
    const files = { 'task.js': "require('loopscope/prometheus').reportToMain('hash'); module.exports = () => {}" }
    const { texts, idleMs } = await run(async ({ sleep }) => {
      const { includeWorkers, text } = require('loopscope/prometheus')
      includeWorkers()
      const pool = new (require('piscina'))({ filename: require.resolve('./task.js'), minThreads: 1, maxThreads: 1 })
      await pool.run()
      await sleep(300)
      const [first, began] = [text(), performance.now()]
      await sleep(1000)
      const [second, idleMs] = [text(), performance.now() - began]
      await pool.destroy()
      return { texts: [first, second, text()], idleMs }
    }, { files })
    const scrapes = texts.map(parse)
    nothingFalls(scrapes)
    const [before, after] = scrapes.map((scrape) => scrape.get('loopscope_wait_seconds_total{thread="hash"}') * 1000)
    between(after - before, idleMs - 300, idleMs + 300, 'the time asleep')
  })

  test("a pool's blocks are added up under its name, and outlive its threads", async () => {
    const { texts, blocks } = await run(async ({ startWorker, sleep, settle }) => {
      const { once } = require('node:events')
      const { includeWorkers, text } = require('loopscope/prometheus')
      includeWorkers()
      includeWorkers()
      const main = async ({ inPhase, settle }) => {
        const { parentPort, workerData } = require('node:worker_threads')
        require('loopscope').start({ stallThresholdMs: 150 })
        require('loopscope/prometheus').reportToMain('hash')
        require('loopscope/prometheus').reportToMain('hash')
        await settle()
        // On a busy machine, a block that spins has the cause `starved`.
        parentPort.postMessage(await inPhase('timers', () => {
          const began = performance.now()
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200)
          return performance.now() - began
        }))
        if (workerData.lingers) setInterval(() => {}, 60_000)
      }
      const brief = startWorker(main, { workerData: {} })
      const [[first]] = await Promise.all([once(brief, 'message'), once(brief, 'exit')])
      await settle()
      const texts = [text()]
      const lingering = startWorker(main, { workerData: { lingers: true } })
      const [second] = await once(lingering, 'message')
      while (!/cause="callback",.*thread="hash"\} 2/.test(text())) await sleep(50)
      texts.push(text())
      await lingering.terminate()
      return { texts: [...texts, text()], blocks: [first, second] }
    }, { options: { stallThresholdMs: 60_000, labels: { version: '1' } } })
    const scrapes = texts.map(parse)
    nothingFalls(scrapes)
    assert.deepEqual(scrapes.map((samples) => total(samples, /^loopscope_stalls_total.*thread="hash"/)), [1, 2, 2])
    const stalledMs = scrapes[2].get('loopscope_stall_seconds_total{thread="hash",version="1"}') * 1000
    covers(stalledMs / 2, (blocks[0] + blocks[1]) / 2, "the pool's mean stall")
    between(scrapes[2].get('loopscope_lag_max_seconds{thread="hash",version="1"}') * 1000, 199, stalledMs - 199, 'max')
    assert.equal(scrapes[2].get('loopscope_stall_seconds_total{version="1"}'), 0)
  })
})
