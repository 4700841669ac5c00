'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { NODE_MAJOR, launch, run } = require('../support/child')
const { WITH_SAMPLER, CULPRIT_ENV: env, assertNamed } = require('../support/culprit')
const { NEEDS_HOOKS } = require('../support/hooks')

/** Leaves the thread most of its time, on a slow machine too. */
const GAP_NS = 100_000
const FLOOD = { env, hooks: true, input: GAP_NS }
const WITH_FLOOD = { skip: WITH_SAMPLER.skip || NEEDS_HOOKS.skip }

async function floodThenPlant({ loopscope }, gapNs) {
  const { roughRound, overflowTheStack } = require(process.env.ROUGH_WORK)
  const { native } = require(process.env.INSTANCE).internal
  while ((native.floodSampler(gapNs) ?? Infinity) < 1000) await roughRound()
  overflowTheStack()
  native.floodSampler(0)
  return require(process.env.CULPRIT).plant(loopscope)
}

for (const flag of ['--no-warnings', '--jitless', '--stress-compaction']) {
  test(`with ${flag}, names hold after WebAssembly, deoptimisation and overflow under a flood`, WITH_FLOOD, async () => {
    assertNamed(await run(floodThenPlant, { ...FLOOD, execArgv: [flag], timeoutMs: 90_000 }))
  })
}

test('a script whose name was built with + is compiled without a deadlock', WITH_SAMPLER, async () => {
  const { status, reason } = await run(({ loopscope }) => {
    // Reading such a name allocates, and one this long brings on a collection.
    const directory = `/${'x'.repeat(3e6)}/`
    for (let each = 0; each < 60; each++) require('node:vm').runInThisContext(`(() => ${each})()`, directory + each)
    return loopscope.metrics()
  }, { execArgv: ['--stress-compaction'] })
  assert.equal(status, 'running', reason)
})

test('beside --cpu-prof, both name the culprit', WITH_FLOOD, async () => {
  const execArgv = ['--cpu-prof', '--cpu-prof-name=profile.json']
  const app = launch(floodThenPlant, { ...FLOOD, execArgv })
  assertNamed(await app.result())
  const { nodes } = JSON.parse(fs.readFileSync(path.join(app.cwd, 'profile.json'), 'utf8'))
  assert.ok(nodes.some(({ callFrame }) => callFrame.functionName === 'culprit'))
})

test('beside --perf-basic-prof, both name the culprit', WITH_FLOOD, async (t) => {
  const app = launch(floodThenPlant, { ...FLOOD, execArgv: ['--perf-basic-prof'] })
  const map = `/tmp/perf-${app.child.pid}.map`
  t.after(() => fs.rmSync(map, { force: true }))
  assertNamed(await app.result())
  assert.match(fs.readFileSync(map, 'utf8'), /rough-work\.js/)
})

test('with --interpreted-frames-native-stack the sampler is off, and interrupts name the culprit', async () => {
  const main = ({ loopscope }) => require(process.env.CULPRIT).plant(loopscope, { endsInNativeCall: false })
  const found = await run(main, { env: { ...env, NODE_OPTIONS: '--interpreted-frames-native-stack' } })
  assertNamed(found, /--interpreted-frames-native-stack/)
})

for (const how of ['a worker with its own execArgv', 'v8.setFlagsFromString']) {
  test(`that flag is seen through ${how}`, WITH_SAMPLER, async () => {
    const compileAndThrow = async () => {
      const [loopscope, { parentPort }] = [require('loopscope'), require('node:worker_threads')]
      if (!parentPort) require('node:v8').setFlagsFromString('--interpreted-frames-native-stack')
      for (let made = 0, end = Date.now() + 1000; Date.now() < end; await new Promise(setImmediate)) {
        new Function(`const check = (n) => n ? check(n - 1) + 1 : new Error('${made++}').stack.length; check(12)`)()
      }
      parentPort?.postMessage(loopscope.metrics().reason)
      return loopscope.metrics().reason
    }
    const inWorker = ({ startWorker }, source) => {
      return require('node:events').once(startWorker((0, eval)(source), { execArgv: [] }), 'message').then(([reason]) => reason)
    }
    const reason = how.includes('worker')
      ? await run(inWorker, { input: String(compileAndThrow), execArgv: ['--interpreted-frames-native-stack'] })
      : await run(compileAndThrow)
    assert.match(reason, /--interpreted-frames-native-stack/)
  })
}

test('no read of /dev/urandom is cut short', WITH_SAMPLER, async () => {
  const { result: short, metrics } = await run(({ loopscope }) => loopscope.measure(function readNoise() {
    const fs = require('node:fs')
    const [fd, buffer] = [fs.openSync('/dev/urandom'), Buffer.alloc(65_536)]
    let short = 0
    for (let read = 0; read < 2000; read++) short += fs.readSync(fd, buffer) < buffer.length
    return short
  }))
  assert.deepEqual([short, metrics.hotspots[0].function], [0, 'readNoise'])
})

test('nor is a read straight after the start', async () => {
  const readAfterStart = () => {
    const fs = require('node:fs')
    const [fd, buffer] = [fs.openSync('/dev/urandom'), Buffer.alloc(2 ** 20)]
    let short = 0
    require('loopscope').start()
    for (const end = Date.now() + 60; Date.now() < end;) short += fs.readSync(fd, buffer) < buffer.length
    return short
  }
  for (let round = 0; round < 8; round++) assert.equal(await run(readAfterStart, { load: false }), 0)
})

if (NODE_MAJOR >= 24) {
  test('SQLite waits out the whole of its timeout', async () => {
    const waitedMs = await run(() => {
      const { DatabaseSync } = require('node:sqlite')
      const [holder, waiter] = [new DatabaseSync('locked.db'), new DatabaseSync('locked.db', { timeout: 500 })]
      holder.exec('create table t (x); begin exclusive')
      const began = performance.now()
      require('node:assert').throws(() => waiter.exec('insert into t values (1)'), /locked/)
      return performance.now() - began
    })
    assert.ok(waitedMs >= 499, `it waited ${waitedMs} ms`)
  })
}

for (const [functions, reason] of [[20, undefined], [1500, /very long script name/]]) {
  test(`a data: module of ${functions} functions ${reason ? 'ends the code events' : 'leaves the sampler on'}`, WITH_SAMPLER, async () => {
    const found = await run(async ({ loopscope, settle }, length) => {
      const names = Array.from({ length }, (_, index) => `rule${index}`)
      const source = `${names.map((name) => `function ${name}() { return '${'x'.repeat(200)}' }`).join('')} export default [${names}]`
      for (const rule of (await import(`data:text/javascript;base64,${btoa(source)}`)).default) rule()
      await settle()
      return require(process.env.CULPRIT).plant(loopscope, { endsInNativeCall: length < 100 })
    }, { env, input: functions })
    assertNamed(found, reason)
  })
}

test("beside Datadog's profiler, both name the culprit", WITH_SAMPLER, async () => {
  const found = await run(async ({ loopscope }) => {
    const { time } = require('@datadog/pprof')
    time.start({ intervalMicros: 1000, durationMillis: 60_000, withContexts: true })
    const found = await require(process.env.CULPRIT).plant(loopscope)
    return { ...found, theyNamedIt: time.stop().stringTable.strings.includes('culprit') }
  }, { env })
  assertNamed(found)
  assert.ok(found.theyNamedIt)
})

test("names hold during and after the inspector's profiler, coverage and pauses", WITH_FLOOD, async () => {
  const { during, after, pauses, profiled, covered } = await run(async ({ loopscope }, gapNs) => {
    const { plant } = require(process.env.CULPRIT)
    const session = new (require('node:inspector').Session)()
    const post = (method, params) => require('node:util').promisify(session.post).call(session, method, params)
    let pauses = 0
    session.connect()
    session.on('Debugger.paused', () => session.post(++pauses % 5 ? 'Debugger.stepInto' : 'Debugger.resume'))
    require(process.env.INSTANCE).internal.native.floodSampler(gapNs)
    for (const method of ['Debugger.enable', 'Profiler.enable', 'Profiler.start']) await post(method)
    await post('Profiler.startPreciseCoverage', { callCount: true, detailed: true })
    require('node:vm').runInThisContext('debugger; [1, 2, 3].map((each) => each + 1)')
    const during = await plant(loopscope)
    const [profiled, covered] = [await post('Profiler.stop'), await post('Profiler.takePreciseCoverage')]
      .map((answer) => JSON.stringify(answer).includes('"functionName":"culprit"'))
    session.disconnect()
    return { during, after: await plant(loopscope), pauses, profiled, covered }
  }, FLOOD)
  assertNamed(during)
  assertNamed(after)
  assert.deepEqual({ pauses, profiled, covered }, { pauses: 5, profiled: true, covered: true })
})

test("a debugger's listener may read the metrics from inside stop()", WITH_SAMPLER, async () => {
  const statuses = await run(({ loopscope }) => {
    const [session, statuses] = [new (require('node:inspector').Session)(), []]
    session.connect()
    session.post('Debugger.enable')
    session.on('Debugger.scriptParsed', () => statuses.push(loopscope.metrics().status))
    loopscope.stop()
    return [...statuses]
  })
  assert.deepEqual(statuses, ['stopped'])
})

test('workers that are terminated under a flood leave the main thread sampled', WITH_FLOOD, async () => {
  const { codes, found } = await run(async ({ loopscope, startWorker }, gapNs) => {
    const doom = async () => {
      const worker = startWorker(async () => {
        const { parentPort, workerData } = require('node:worker_threads')
        require('loopscope')
        const { native } = require(process.env.INSTANCE).internal
        for (;;) {
          await require(process.env.ROUGH_WORK).roughRound()
          if (native.floodSampler(workerData) > 50) parentPort.postMessage('sampled')
        }
      }, { workerData: gapNs })
      await require('node:events').once(worker, 'message')
      return worker.terminate()
    }
    const codes = await Promise.all([doom(), doom(), doom(), doom()])
    return { codes, found: await require(process.env.CULPRIT).plant(loopscope) }
  }, FLOOD)
  assert.deepEqual(codes, [1, 1, 1, 1])
  assertNamed(found)
})

test('children that are started under a flood get no signal, and none is blocked or ignored', WITH_FLOOD, async () => {
  const { before, during } = await run(async (kit, gapNs) => {
    const { execFile, execFileSync } = require('node:child_process')
    const command = ['grep', ['-E', '^(Sig|Shd)(Pnd|Blk|Ign)', '/proc/self/status'], { encoding: 'utf8' }]
    const [before, during] = [execFileSync(...command), new Set()]
    require('loopscope')
    require(process.env.INSTANCE).internal.native.floodSampler(gapNs)
    for (let child = 0; child < 10; child++) {
      during.add(execFileSync(...command)).add((await require('node:util').promisify(execFile)(...command)).stdout)
    }
    return { before, during: [...during] }
  }, { ...FLOOD, load: false })
  assert.deepEqual(during, [before])
})

// Node has had it since 22.15.
if (process.execve) {
  test('process.execve in a task that is being sampled starts the next program', WITH_SAMPLER, async () => {
    const app = launch(({ spin }) => {
      spin(30)
      // The kernel takes milliseconds over so many arguments, in which a tick is sure to come.
      process.execve('/bin/sh', ['sh', '-c', 'echo $#', ...Array(20_001).fill('argument')])
    })
    await app.result()
    assert.equal(app.stdout, '20000\n')
  })
}

test('an exit that skips every listener is clean under a flood', WITH_FLOOD, async () => {
  const app = launch(({ spin }, gapNs) => {
    require(process.env.INSTANCE).internal.native.floodSampler(gapNs)
    spin(20)
    process.reallyExit(7)
  }, FLOOD)
  const { code, signal, stderr } = await app.ended
  assert.deepEqual({ code, signal, stderr }, { code: 7, signal: null, stderr: '' })
})
