'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { launch, run } = require('../support/child')
const { QUIET, covers, onlyStall, noStall, addsUp, inStack } = require('../support/expect')
const { WITH_HOST_KIT } = require('../support/host-kit')

const doomed = require.resolve('../support/doomed-workers')

test('preloaded through NODE_OPTIONS, each of three threads is charged its own block alone', async () => {
  const threads = await run(async (kit) => {
    const { once } = require('node:events')
    // The package is first named after the block, so only the preload can have been watching.
    const answer = async (phase, { inPhase, spin, settle }) => {
      const blockMs = phase && await inPhase(phase, () => spin(300))
      await settle()
      return phase ? blockMs : require('loopscope').metrics()
    }
    const workers = [1, 2].map(() => kit.startWorker(`(kit) => {
      const { parentPort } = require('node:worker_threads')
      parentPort.on('message', async (phase) => parentPort.postMessage(await (${answer})(phase, kit)))
      parentPort.postMessage('ready')
    }`))
    await Promise.all(workers.map((worker) => once(worker, 'message')))
    const askers = [(phase) => answer(phase, kit), ...workers.map((worker) => async (phase) => {
      worker.postMessage(phase)
      return (await once(worker, 'message'))[0]
    })]
    const threads = ['timers', 'check', 'poll'].map((phase, index) => ({ phase, ask: askers[index] }))
    for (const thread of threads) thread.blockMs = await thread.ask(thread.phase)
    for (const thread of threads) thread.metrics = await thread.ask(null)
    await Promise.all(workers.map((worker) => worker.terminate()))
    return threads
  }, { load: false, env: { NODE_OPTIONS: '--require loopscope' } })
  for (const { phase, blockMs, metrics } of threads) {
    // A preload cannot raise the threshold, so a busy machine may add short stalls.
    const stalls = metrics.stalls.recent.filter(({ durationMs }) => durationMs > 250)
    assert.deepEqual(stalls.map((stall) => stall.phase), [phase])
    covers(stalls[0].durationMs, blockMs, `the stall in ${phase}`)
    addsUp(metrics)
  }
})

test('workers that are terminated while they load it do no harm', async () => {
  const { codes, measured } = await run(async ({ loopscope, startWorker, inPhase, spin }) => {
    const codes = new Set()
    for (let afterMs = 0; afterMs < 30; afterMs++) {
      const worker = startWorker(() => {
        require('node:worker_threads').parentPort.postMessage('loading')
        require(process.env.HOST_KIT).turnOn(require('loopscope'))
        setInterval(() => {}, 1000)
      })
      await require('node:events').once(worker, 'message')
      spin(afterMs)
      codes.add(await worker.terminate())
    }
    return { codes: [...codes], measured: await loopscope.measure(() => inPhase('check', () => spin(200))) }
  }, { ...WITH_HOST_KIT, options: QUIET })
  assert.deepEqual(codes, [1])
  covers(onlyStall(measured.metrics).durationMs, measured.result, 'the stall')
})

test('process.exit() takes down workers in every state', async () => {
  const app = await launch(async ({ sleep }, doomed) => {
    const { Worker } = require('node:worker_threads')
    const { WORKER, STATES } = require(doomed)
    const { once } = require('node:events')
    await Promise.all(STATES.map((workerData) => once(new Worker(WORKER, { workerData }), 'message')))
    await sleep(30)
    process.exit(7)
  }, { input: doomed }).ended
  assert.deepEqual([app.signal ?? app.code, app.stderr], [7, ''])
})

test('a worker that runs out of memory ends with its own error, and alone', async () => {
  const { code, status } = await run(async ({ loopscope, startWorker }) => {
    const worker = startWorker(() => {
      require('loopscope').start({ stallThresholdMs: 1 })
      setImmediate(async () => {
        for (const kept = []; ; await null) kept.push({ index: kept.length, text: `${Math.random()}`.repeat(9) })
      })
    }, { resourceLimits: { maxOldGenerationSizeMb: 16 } })
    const [{ code }] = await require('node:events').once(worker, 'error')
    return { code, status: loopscope.metrics().status }
  })
  assert.deepEqual([code, status], ['ERR_WORKER_OUT_OF_MEMORY', 'running'])
})

test('under cluster, each process counts its own requests and blocks, and all end by themselves', async () => {
  const app = launch(async ({ loopscope, spin, settle }) => {
    const cluster = require('node:cluster')
    const { once } = require('node:events')
    const http = require('node:http')
    require(process.env.HOST_KIT).turnOn(loopscope, { stallThresholdMs: 200 })
    if (cluster.isWorker) {
      const blocks = []
      http.createServer(function clusteredHandler(request, response) {
        if (request.url === '/block') blocks.push(spin(300))
        response.end()
      }).listen(0, '127.0.0.1')
      process.on('message', () => settle().then(() => process.send({ blocks, metrics: loopscope.metrics() })))
      return
    }
    const workers = [cluster.fork(), cluster.fork()]
    const [[{ port }]] = await Promise.all(workers.map((worker) => once(worker, 'listening')))
    for (const path of ['/', '/', '/block', '/', '/', '/']) {
      const [response] = await once(http.get({ host: '127.0.0.1', port, path, agent: false }), 'response')
      await once(response.resume(), 'end')
    }
    const answers = await Promise.all(workers.map((worker) => worker.send('report') && once(worker, 'message')))
    const endings = await Promise.all(workers.map((worker) => once(worker.disconnect(), 'exit')))
    return { primary: loopscope.metrics(), workers: answers.map(([answer]) => answer), endings }
  }, WITH_HOST_KIT)
  const { primary, workers, endings } = await app.result()
  assert.deepEqual(endings, [[0, null], [0, null]])
  const [other, blocked] = workers.sort((a, b) => a.blocks.length - b.blocks.length)
  const stall = onlyStall(blocked.metrics)
  covers(stall.durationMs, blocked.blocks[0], 'the stall')
  // On a busy machine the stall itself is `starved`, and has no stack.
  inStack(blocked.metrics.blockers.flatMap(({ stack }) => stack), 'clusteredHandler')
  noStall(other.metrics)
  noStall(primary)
  assert.deepEqual([primary.requests, other.metrics.requests + blocked.metrics.requests], [0, 6])
  assert.equal(app.stderr, '')
})
