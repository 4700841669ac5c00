'use strict'

const assert = require('node:assert/strict')
const { once } = require('node:events')
const { test } = require('node:test')
const { launch, run } = require('../support/child')
const { REACHABLE_PHASES, NOISE_MS, between, covers, onlyStall, addsUp, inStack } = require('../support/expect')
const { openSession } = require('../support/inspector-session')

async function blockBesideDatadog({ inPhase, spin, sleep }, { steps, phases }) {
  const datadog = require('@datadog/native-metrics')
  for (const step of steps) {
    if (step === 'loopscope') require('loopscope').start({ stallThresholdMs: 100 })
    if (step === 'Datadog') datadog.start()
    if (step === 'a pause') await sleep(20)
  }
  // The first socket makes Node load modules, which is real work in other phases.
  await inPhase('close', () => {})
  const blocks = []
  for (const phase of phases) {
    datadog.stats()
    const measured = await require('loopscope').measure(() => inPhase(phase, () => spin(150)))
    blocks.push({ phase, ...measured, datadogMs: datadog.stats().eventLoop.max / 1e6 })
  }
  return { blocks, asleep: (await require('loopscope').measure(() => sleep(300))).metrics }
}

const orders = [
  ['loopscope', 'Datadog'], ['Datadog', 'loopscope'],
  ['loopscope', 'a pause', 'Datadog'], ['Datadog', 'a pause', 'loopscope'],
]
for (const steps of orders) {
  test(`started in the order ${steps.join(', ')}, both see blocks, and ours land in their phases`, async () => {
    const input = { steps, phases: REACHABLE_PHASES }
    const { blocks, asleep } = await run(blockBesideDatadog, { input, load: false, topLevel: true })
    for (const { phase, result: blockMs, metrics, datadogMs } of blocks) {
      assert.equal(metrics.status, 'running')
      assert.equal(onlyStall(metrics).phase, phase)
      covers(metrics.phases[phase].totalMs, blockMs, `${phase}.totalMs`)
      addsUp(metrics)
      // Datadog infers the wait in poll from its timeout, and can miss a block there.
      if (phase !== 'poll') between(datadogMs, blockMs * 0.95, Infinity, `Datadog's maximum for ${phase}`)
    }
    between(asleep.busy.totalMs, 0, NOISE_MS, 'busy while asleep')
    between(asleep.iterations, 1, 20, 'iterations while asleep')
  })
}

/** Works for as long as the debugger wants it to, and then measures one block. */
function debuggee({ loopscope, report, inPhase, spin }) {
  loopscope.start({ stallThresholdMs: 20, hangOutput: null, logger: () => {} })
  const timer = setInterval(async function inspectedWork() {
    globalThis.rounds = (globalThis.rounds ?? 0) + 1
    spin(30)
    for (let count = 0; count < 1000; count++) await null
  }, 5)
  globalThis.loopscope = loopscope
  globalThis.finish = async () => {
    clearInterval(timer)
    loopscope.start({ stallThresholdMs: 100 })
    const measured = await loopscope.measure(() => inPhase('check', function afterwards() {
      // Counts time on a CPU, or on a busy machine the stall would be `starved`.
      const [start, before] = [performance.now(), process.cpuUsage()]
      while (process.cpuUsage(before).user < 200_000) spin(1)
      return performance.now() - start
    }))
    report({ ...measured, whole: loopscope.metrics() })
  }
  report('ready')
}

/** Stepping runs copies of the code that V8 does not announce. The sampler may then give way to interrupts, and says so. */
const AFTER_STEPS = /^running$|^degraded .*a debugger has replaced the code/
const stateOf = ({ status, reason }) => reason ? `${status} ${reason}` : status

async function inspect(use, state = /^running$/) {
  const app = launch(debuggee, { execArgv: ['--inspect=127.0.0.1:0'] })
  await app.until(() => app.reports.length === 1 && /ws:\S+\n/.test(app.stderr))
  const session = await openSession(app.stderr.match(/ws:\S+/)[0])
  await use(session)
  await session.post('Runtime.evaluate', { expression: 'void finish()' })
  await app.until(() => app.reports.length === 2)
  session.close()
  const { result: blockMs, metrics, whole } = await app.result()
  assert.match(stateOf(whole), state)
  addsUp(whole)
  const stall = onlyStall(metrics)
  covers(stall.durationMs, blockMs, 'the stall after the session')
  assert.deepEqual([stall.phase, stall.cause], ['check', 'callback'])
  inStack(stall.stack, 'afterwards')
}

test('under --inspect it survives pauses, steps, and being read and restarted while paused', async () => {
  await inspect(async (session) => {
    const untilPaused = (method) => Promise.all([once(session, 'Debugger.paused'), session.post(method)])
    await session.post('Debugger.enable')
    for (const meddling of ['', 'loopscope.stop(); loopscope.start();', '', 'loopscope.start({ detail: "phases" });',
      'loopscope.start({ detail: "full" });']) {
      await untilPaused('Debugger.pause')
      await new Promise((resolve) => setTimeout(resolve, 120))
      const expression = `${meddling} (${stateOf})(loopscope.metrics())`
      const { result } = await session.post('Runtime.evaluate', { expression })
      assert.match(result.value, AFTER_STEPS)
      await untilPaused('Debugger.stepOver')
      await Promise.all([once(session, 'Debugger.resumed'), session.post('Debugger.resume')])
    }
  }, AFTER_STEPS)
})

test("under --inspect the CPU profiler and a heap snapshot work, and so do our stacks", async () => {
  await inspect(async (session) => {
    await session.post('Profiler.enable')
    await session.post('Profiler.start')
    await new Promise((resolve) => setTimeout(resolve, 500))
    const { profile } = await session.post('Profiler.stop')
    assert.ok(profile.nodes.some(({ callFrame }) => callFrame.functionName === 'inspectedWork'))
    let snapshot = ''
    session.on('HeapProfiler.addHeapSnapshotChunk', ({ chunk }) => (snapshot += chunk))
    await session.post('HeapProfiler.takeHeapSnapshot')
    assert.ok(JSON.parse(snapshot).strings.includes('inspectedWork'))
  })
})
