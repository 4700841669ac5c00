'use strict'

const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { test } = require('node:test')
const { transformSync } = require('esbuild')
const { NODE_MAJOR, launch, run } = require('../support/child')
const { needs } = require('../support/other-programs')
const { QUIET, between, near, onlyStall, functionsOf, inStack, recordsIn } = require('../support/expect')

test("short tasks' time goes to the own function that calls the library, or is marked as inlined", async () => {
  const { result: plantedMs, metrics } = await run(({ loopscope, inPhase }) => {
    const async = require('async')
    const text = JSON.stringify(Array.from({ length: 100 }, (_, id) => ({ id })))
    const texts = Array(20).fill(text)
    function authenticate() {
      const start = performance.now()
      async.forEachOf(texts, JSON.parse)
      return performance.now() - start
    }
    return loopscope.measure(async () => {
      let total = 0
      while (total < 1000) total += await inPhase('check', authenticate)
      return total
    })
  })
  const pausedMs = metrics.starvedMs + metrics.gc.minor.totalMs + metrics.gc.major.totalMs
  const own = metrics.hotspots.find((hotspot) => hotspot.function === 'authenticate')
  // Maglev has no table of what it inlined. Until an interrupt has shown that, the stack must say so.
  const marked = metrics.hotspots.filter((hotspot) => hotspot !== own && functionsOf(hotspot.stack).includes('(inlined or native code)'))
  assert.ok([own, ...marked].includes(metrics.hotspots[0]), metrics.hotspots[0].function)
  inStack(own.stack, 'authenticate')
  between(marked.reduce((sum, { totalMs }) => sum + totalMs, own.totalMs), 0.7 * (plantedMs - pausedMs), 1.3 * plantedMs, 'totalMs')
})

test('a function that was inlined two calls deep is named', async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => {
    function mix(rounds) {
      let sum = 0
      for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0
      return sum
    }
    const middle = (rounds) => mix(rounds) + 1
    function outer() {
      let sum = 0
      for (const end = Date.now() + 400; Date.now() < end;) sum ^= middle(20_000)
      return sum
    }
    for (let i = 0; i < 20_000; i++) middle(2)
    return loopscope.measure(() => inPhase('timers', outer))
  }, { options: QUIET })
  assert.deepEqual([onlyStall(metrics).stack[0].function, metrics.hotspots[0].function], ['mix', 'mix'])
})

/** An inlined function has no entry. `--no-opt` leaves Maglev on, and Node 18 has no such compiler. */
const NO_INLINING = NODE_MAJOR > 18 ? ['--no-opt', '--no-maglev'] : ['--no-opt']

for (const isRenamed of [false, true]) {
  const what = isRenamed ? 'a function that was renamed before loopscope was loaded' : "a function's entry"
  test(`interrupts that all land in ${what} leave the sampler on`, async () => {
    const { metrics } = await run(({ inPhase }, isRenamed) => {
      function pause() {
        return process.cpuUsage()
      }
      function count() {
        for (let i = 0; i < 1e5; i++);
      }
      Object.defineProperty(count, 'name', { value: 'renamed' })()
      const work = isRenamed ? count : pause
      return require('loopscope').measure(() => inPhase('timers', function planted() {
        for (const end = Date.now() + 400; Date.now() < end;) {
          work()
          work()
          work()
        }
      }))
    }, { input: isRenamed, load: false, execArgv: NO_INLINING })
    assert.equal(metrics.status, 'running', metrics.reason)
    inStack(metrics.hotspots[0].stack, 'planted')
    if (!isRenamed) assert.ok(metrics.hotspots.some((hotspot) => hotspot.function === 'pause'))
  })
}

test("beneath 400 frames of a library, the blocker has the application's caller", async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => {
    const script = '(function walk(depth, end) { if (depth) return walk(depth - 1, end) + 1; while (Date.now() < end); })'
    const walk = require('node:vm').runInThisContext(script, '/srv/node_modules/walker/index.js')
    return loopscope.measure(() => inPhase('timers', function copyGraph() { walk(400, Date.now() + 200) }))
  }, { options: QUIET })
  const [blocker] = metrics.blockers
  assert.deepEqual([blocker.function, blocker.caller.function, blocker.count], ['walk', 'copyGraph', 1])
  between(onlyStall(metrics).stack.length, 256, 330, 'the number of frames')
})

test('one long function is a callback and no storm, after an await and in a tick', async () => {
  const { metrics } = await run(({ loopscope, sleep, spin, inPhase }) => loopscope.measure(async () => {
    await sleep(5)
    for (let i = 0; i < 50; i++) await null
    spin(200)
    await sleep(5)
    await inPhase('poll', () => process.nextTick(spin, 200))
  }), { options: QUIET })
  assert.deepEqual(metrics.stalls.recent.map(({ cause }) => cause), ['callback', 'callback'])
  assert.equal(metrics.microtasks.storms, 0)
  between(metrics.microtasks.largeDrains, 1, 3, 'largeDrains')
})

test('a hundred awaits of 2 ms each are a storm', async () => {
  const { metrics } = await run(({ loopscope, spin }) => loopscope.measure(async () => {
    for (let i = 0; i < 100; i++) spin(await 2)
  }), { options: QUIET })
  assert.deepEqual([onlyStall(metrics).cause, metrics.microtasks.storms], ['microtasks', 1])
})

test('a regular expression is blamed on its line, and its pattern appears nowhere', async () => {
  const { metrics } = await run(({ loopscope, inPhase, unitsFor }) => {
    const match = (steps) => /^(a+)+$/.test(`${'a'.repeat(Math.ceil(Math.log2(steps)))}!`)
    const text = `${'a'.repeat(Math.ceil(Math.log2(unitsFor(200, 2 ** 20, match))))}!`
    const validate = require('./validate.js')
    return loopscope.measure(() => inPhase('timers', () => validate(text, 'hunter2')))
  }, {
    options: QUIET,
    files: {
      'validate.js': `module.exports = function validate(text, secret) {
        const pattern = new RegExp('^(a+)+$|' + secret)
        for (let i = 0; i < 3; i++) pattern.test('')
        return pattern.test(text)
      }`,
    },
  })
  const [frame] = onlyStall(metrics).stack
  assert.deepEqual([frame.function, frame.line], ['validate', 4])
  assert.doesNotMatch(JSON.stringify(metrics), /hunter2/)
})

test('the hang line names a function that is inside execSync', async () => {
  const app = launch(({ inPhase }) => inPhase('timers', function runBackup() {
    return require('node:child_process').execSync('sleep 0.8').length
  }), { options: { hangAfterMs: 300 } })
  await app.result()
  inStack(recordsIn(app.stderr, 'loopscope.hang').at(-1).stack, 'runBackup')
})

test('the hang line names a function that writes to a full pipe', async () => {
  const app = launch(({ inPhase }) => {
    const fs = require('node:fs')
    const { execSync, spawn } = require('node:child_process')
    execSync('mkfifo log')
    spawn('sh', ['-c', '{ sleep 0.8; cat; } < log'], { stdio: 'ignore' })
    const fd = fs.openSync('log', 'w')
    return inPhase('timers', function writeLog() {
      fs.writeSync(fd, Buffer.alloc(1 << 20))
      fs.closeSync(fd)
    })
  }, { options: { hangAfterMs: 300 } })
  await app.result()
  assert.deepEqual(functionsOf(recordsIn(app.stderr, 'loopscope.hang').at(-1).stack).slice(0, 2), ['writeSync', 'writeLog'])
})

for (const tier of ['--jitless', '--always-sparkplug', '--no-warnings']) {
  test(`with ${tier}, a wait has its whole stack and its route`, async () => {
    const { metrics } = await run(({ loopscope }) => {
      const cell = new Int32Array(new SharedArrayBuffer(4))
      const block = (ms) => Atomics.wait(cell, 0, 0, ms).length
      const lock = (ms) => [ms].map(block).length
      for (let warm = 0; warm < 20_000; warm++) lock(0)
      return loopscope.measure(() => loopscope.withRoute('job', async function work() {
        lock(await 200)
      }))
    }, { options: QUIET, execArgv: [tier] })
    const { stack, route, cause, stackIsLate } = onlyStall(metrics)
    assert.deepEqual([functionsOf(stack).slice(0, 3), route, cause, stackIsLate], [['block', 'lock', 'work'], 'job', 'callback', false])
  })
}

test('a wait is named far down a stack that has grown since the start', async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => {
    const lock = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200).length
    const descend = (depth) => (depth ? descend(depth - 1) : lock()) + 1
    return loopscope.measure(() => inPhase('timers', () => descend(5000)))
  }, { options: QUIET })
  const { stack, stackIsLate } = onlyStall(metrics)
  assert.deepEqual([functionsOf(stack).slice(0, 2), stackIsLate], [['lock', 'descend'], false])
})

for (const when of ['before', 'after']) test(`WebAssembly from ${when} the start is named as its caller's dependency, and leaves the sampler on`, async () => {
  const { metrics } = await run(({ loopscope, inPhase }, { when, options }) => {
    // Exports count(n), which counts down to zero.
    const hex = '0061736d0100000001050160017f000302010007090105636f756e7400000a10010e000340200041016b22000d000b0b'
    const { count } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(hex, 'hex'))).exports
    if (when === 'before') {
      loopscope.stop()
      loopscope.start(options)
    }
    const script = '(function digest(count, end) { while (Date.now() < end) count(3e6) })'
    const digest = require('node:vm').runInThisContext(script, '/srv/node_modules/hasher/index.js')
    return loopscope.measure(() => inPhase('timers', function hashPassword() { digest(count, Date.now() + 500) }))
  }, { options: QUIET, input: { when, options: QUIET } })
  const [blocker] = metrics.blockers
  assert.deepEqual([metrics.reason, blocker.file, blocker.caller.function], [null, 'wasm:/srv/node_modules/hasher/index.js', 'hashPassword'])
  assert.match(blocker.function, /^(count|wasm-function\[0\])$/)
})

for (const [kind, prologue, options] of [
  ['a named script with a sourceURL', '', { filename: '/app/server.js' }],
  ['a script with only a sourceURL', '', { filename: '' }],
  ['asm.js', "'use asm';", { filename: '/app/server.js' }],
]) {
  test(`${kind} leaves the sampler on`, async () => {
    const { metrics } = await run(({ loopscope, inPhase }, [prologue, options]) => {
      const count = 'function count(n) { n = n | 0; while ((n | 0) > 0) n = (n - 1) | 0 }'
      const source = `(function make() { ${prologue} ${count} return count })()\n//# sourceURL=app://server.js`
      const work = require('node:vm').runInThisContext(source, options)
      return loopscope.measure(() => inPhase('timers', function planted() {
        for (const end = Date.now() + 500; Date.now() < end;) work(1e6)
      }))
    }, { input: [prologue, options] })
    assert.equal(metrics.reason, null)
    inStack(metrics.hotspots[0].stack, 'planted')
  })
}

test("without the request's slot, time by route is unknown", async () => {
  const { metrics } = await run(({ loopscope, spin }, instance) => {
    // No AsyncLocalStorage holds the token that this search expects.
    require(instance).internal.native.findRequestSlot(true)
    return loopscope.measure(() => loopscope.withRoute('job', () => spin(100)))
  }, { input: require.resolve('../../lib/monitor/instance') })
  assert.deepEqual([metrics.routes[0].requests, metrics.routes[0].loopMs, metrics.unroutedMs], [1, null, null])
  assert.match(metrics.reason, /routes have no loopMs/)
})

test("Node's own decoding of a worker's message is named", async () => {
  const { metrics } = await run(async ({ loopscope, startWorker }) => {
    const { once } = require('node:events')
    const thread = startWorker(() => {
      const { parentPort } = require('node:worker_threads')
      const rows = Array.from({ length: 300_000 }, (_, id) => ({ id, tags: [`tag${id}`] }))
      parentPort.on('message', () => parentPort.postMessage(rows)).postMessage('ready')
    })
    await once(thread, 'message')
    return loopscope.measure(async () => {
      thread.postMessage('send')
      await once(thread, 'message')
    }).finally(() => thread.terminate())
  })
  assert.match(functionsOf(metrics.stalls.longest[0].stack).join(), /Message/)
  assert.deepEqual([metrics.blockers[0].file, metrics.blockers[0].caller], ['node:native', null])
})

const burner = (name) => `function ${name}(ms) {\n  for (const end = Date.now() + ms; Date.now() < end;);\n}`

test('two functions of one minified name are two blockers, with their original names', async () => {
  const source = ['rankFeed', 'countTags'].map((name) => {
    return `exports.${name.slice(-4)} = (() => {\n${burner(name)}\nreturn [${name}, ${name}][0]\n})()`
  }).join('\n')
  const { code } = transformSync(source, { minify: true, sourcemap: 'inline', sourcefile: 'original.js' })
  const { metrics } = await run(({ loopscope, inPhase }) => loopscope.measure(async () => {
    const { Feed, Tags } = require('./chunk.js')
    await inPhase('timers', () => Feed(400))
    await inPhase('timers', () => Tags(150))
  }), { files: { 'chunk.js': code }, execArgv: ['--enable-source-maps'] })
  const found = metrics.blockers.filter(({ file }) => file.endsWith('original.js'))
  assert.deepEqual(found.map((blocker) => [blocker.function, blocker.line]), [['rankFeed', 3], ['countTags', 9]])
})

test('a script that is compiled as it loads, as by tsx, is shown in its source', async () => {
  const { code } = transformSync(`type Ms = number\n\n\nexport ${burner('burn')}`, {
    loader: 'ts', format: 'cjs', minifyWhitespace: true, sourcemap: 'inline', sourcefile: 'burn.ts',
  })
  const { metrics } = await run(({ loopscope, inPhase }, code) => {
    process.setSourceMapsEnabled(true)
    require.extensions['.ts'] = (module, file) => module._compile(code, file)
    const { burn } = require('./burn.ts')
    return loopscope.measure(() => inPhase('timers', () => burn(300)))
  }, { input: code, files: { 'burn.ts': '' }, options: QUIET })
  const [frame] = onlyStall(metrics).stack
  assert.deepEqual([frame.function, frame.line], ['burn', 5])
})

test('beside four busy neighbours on its core, a service of 1 ms tasks has no blocker and no storm', needs('taskset'), async (t) => {
  const pin = (pid) => require('node:child_process').execFileSync('taskset', ['-apc', '0', String(pid)])
  const app = launch(async ({ loopscope, report, sleep, unitsFor }) => {
    // Native, so that its cost does not change as V8 compiles its caller.
    const checkToken = (rounds) => require('node:crypto').pbkdf2Sync('token', 'salt', rounds, 32, 'sha256')
    const rounds = unitsFor(1 / 16, 2000, checkToken)
    report('ready')
    await sleep(500)
    const cpu = () => Number(require('node:fs').readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[0]) / 1e6
    return loopscope.measure(async () => {
      const before = cpu()
      for (const end = Date.now() + 2000; Date.now() < end;) {
        await new Promise(setImmediate)
        for (let i = 0; i < 16; i++) checkToken(await rounds)
      }
      return cpu() - before
    })
  })
  await app.until(() => app.reports.length > 0)
  const neighbours = [1, 2, 3, 4].map(() => spawn('sh', ['-c', 'while :; do :; done'], { timeout: 20_000, stdio: 'ignore' }))
  t.after(() => neighbours.forEach((neighbour) => neighbour.kill()))
  for (const { pid } of [...neighbours, app.child]) pin(pid)
  const { result: cpuMs, metrics } = await app.result()
  near(metrics.cpuMs, cpuMs, 0.15, 'cpuMs')
  near(metrics.starvedMs, metrics.busy.totalMs - cpuMs, 0.15, 'starvedMs')
  assert.equal(metrics.microtasks.storms, 0)
  // A hypervisor's pause of the whole machine can pass for a few milliseconds of CPU time.
  between(metrics.blockers.reduce((sum, { totalMs }) => sum + totalMs, 0), 0, 30, 'the time of all blockers')
  assert.deepEqual(metrics.stalls.recent.filter(({ cause }) => cause !== 'starved'), [])
})
