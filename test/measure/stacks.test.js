'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { transformSync } = require('esbuild')
const { launch, run } = require('../support/child')
const { NOISE_MS, QUIET, between, onlyStall, functionsOf, inStack, recordsIn } = require('../support/expect')

test('frames are innermost first, with the positions that an Error gives', async () => {
  const { result: errorStack, metrics } = await run(async ({ loopscope, inPhase }) => {
    function inner() {
      const end = Date.now() + 200
      while (Date.now() < end);
      return new Error()
    }
    function outer() {
      return inner()
    }
    const { result: error, metrics } = await loopscope.measure(() => inPhase('timers', outer))
    return { result: error.stack, metrics }
  }, { options: QUIET })
  const { stack } = onlyStall(metrics)
  assert.deepEqual(functionsOf(stack).slice(0, 2), ['inner', 'outer'])
  const [, file, line, column] = /at outer \((.+):(\d+):(\d+)\)/.exec(errorStack)
  assert.deepEqual(stack[1], { function: 'outer', file, line: Number(line), column: Number(column) })
})

/** `culprit` ends in a native call that no interrupt can enter; `innocent` is the next code to run. */
function culpritThenInnocent({ loopscope, unitsFor }, { call, next }) {
  const { pbkdf2Sync } = require('node:crypto')
  const json = (items) => `[${'{"a":[1.5]},'.repeat(items)}0]`
  const argument = call === 'JSON.parse'
    ? json(unitsFor(200, 20_000, (items) => JSON.parse(json(items))))
    : unitsFor(250, 10_000, (rounds) => pbkdf2Sync('a', 'b', rounds, 32, 'sha256'))
  function culprit() {
    return call === 'JSON.parse' ? JSON.parse(argument) : pbkdf2Sync('a', 'b', argument, 32, 'sha256')
  }
  function innocent(done) {
    const end = Date.now() + 2
    while (Date.now() < end);
    done()
  }
  return loopscope.measure(() => new Promise((resolve) => {
    setImmediate(function caller() {
      if (next === 'microtask') queueMicrotask(innocent.bind(null, resolve))
      culprit()
      if (next === 'call') innocent(resolve)
    })
    if (next === 'task') setImmediate(innocent, resolve)
  }))
}

for (const call of ['pbkdf2Sync', 'JSON.parse']) {
  for (const next of ['call', 'microtask', 'task']) {
    test(`a long ${call} is its caller's, and not the next ${next}'s`, async () => {
      const { metrics } = await run(culpritThenInnocent, { input: { call, next }, options: QUIET })
      const { stack, stackIsLate } = onlyStall(metrics)
      assert.equal(stack.find(({ file }) => !file.startsWith('node:')).function, 'culprit')
      assert.deepEqual([metrics.blockers[0].function, stackIsLate], ['culprit', false])
    })

    test(`with interrupts alone, the ${next} after a long ${call} is not blamed`, async () => {
      const settings = { input: { call, next }, options: QUIET, env: { LOOPSCOPE_DISABLE: 'sampler' } }
      const { metrics } = await run(culpritThenInnocent, settings)
      assert.deepEqual([metrics.status, metrics.hotspots], ['degraded', null])
      const { stack, stackIsLate } = onlyStall(metrics)
      const names = functionsOf(stack)
      assert.ok(!names.includes('innocent'), `the stall blames ${names}`)
      const blamedMs = metrics.blockers.find((blocker) => blocker.function === 'innocent')?.totalMs ?? 0
      between(blamedMs, 0, NOISE_MS, 'the time charged to innocent')
      // When JSON.parse ends its task, no code of that task may be left to interrupt.
      if (call === 'JSON.parse' && next !== 'call' && stack === null) return
      assert.ok(names.includes('culprit') || names.includes('caller'), `the stall blames ${names}`)
      if (call === 'pbkdf2Sync') assert.equal(stackIsLate, true)
    })
  }
}

test('of two slow callbacks in one iteration, the slower is blamed', async () => {
  const { metrics } = await run(({ loopscope, inPhase, spin }) => loopscope.measure(() => Promise.all([
    inPhase('check', function slow() { spin(70) }),
    inPhase('check', function slower() { spin(300) }),
  ])), { options: QUIET })
  inStack(onlyStall(metrics).stack, 'slower')
})

test('stacks hold no values', async () => {
  const secret = 'correct-horse-battery-staple'
  const app = launch(async ({ loopscope, inPhase, spin, settle }) => {
    const records = []
    loopscope.start({ logger: (record) => records.push(record) })
    function checkPassword(password) {
      return spin(400) && password.length
    }
    await inPhase('timers', () => checkPassword(process.env.PASSWORD))
    await settle()
    return { records, metrics: loopscope.metrics() }
  }, { env: { PASSWORD: secret }, options: { ...QUIET, hangAfterMs: 200 } })
  const outcome = await app.result()
  for (const output of [JSON.stringify(outcome.metrics), JSON.stringify(outcome.records), app.stderr]) {
    assert.ok(output.includes('checkPassword') && !output.includes(secret), output)
  }
  for (const frame of onlyStall(outcome.metrics).stack) {
    assert.deepEqual(Object.keys(frame).sort(), ['column', 'file', 'function', 'line'])
  }
})

const source = fs.readFileSync(path.join(__dirname, '..', 'fixtures', 'typed-app.ts'), 'utf8')
const compiled = transformSync(source, {
  loader: 'ts', format: 'cjs', sourcemap: 'inline', sourcefile: 'typed.ts',
})

for (const mapped of [true, false]) {
  const [flags, place] = mapped ? [['--enable-source-maps'], 'original'] : [[], 'generated']
  test(`${mapped ? 'with' : 'without'} --enable-source-maps, frames are in the ${place} source`, async () => {
    const app = launch(async ({ loopscope, inPhase, settle }) => {
      const { handle } = require('./typed.js')
      const heard = []
      await settle()
      loopscope.on('stall', (stall) => heard.push(stall))
      const { metrics } = await loopscope.measure(() => inPhase('timers', () => handle(400)))
      await settle()
      return { metrics, heard }
    }, { files: { 'typed.js': compiled.code }, execArgv: flags, options: { ...QUIET, hangAfterMs: 200 } })
    const { metrics, heard } = await app.result()
    const callIn = (name, text) => {
      const lines = text.split('\n')
      const index = lines.findIndex((line) => line.includes('burn({ ms })'))
      return { function: 'handle', file: path.join(app.cwd, name), line: index + 1, column: 3 }
    }
    const generated = callIn('typed.js', compiled.code)
    const expected = mapped ? callIn('typed.ts', source) : generated
    const [blocker] = metrics.blockers
    for (const { stack } of [onlyStall(metrics), heard[0], blocker]) assert.deepEqual(stack[1], expected)
    assert.deepEqual([blocker.function, blocker.file], ['burn', expected.file])
    assert.deepEqual(recordsIn(app.stderr, 'loopscope.hang').at(-1).stack[1], expected)
  })
}

test('source maps that are turned on after loading are applied', async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => {
    process.setSourceMapsEnabled(true)
    const { handle } = require('./typed.js')
    return loopscope.measure(() => inPhase('timers', () => handle(400)))
  }, { files: { 'typed.js': compiled.code }, options: QUIET })
  assert.match(onlyStall(metrics).stack[0].file, /typed\.ts$/)
})

test('a map is never parsed on the heap, and one that decodes to nonsense leaves generated positions', async () => {
  const script = (name) => `module.exports = function burn(ms) { for (const end = Date.now() + ms; Date.now() < end;); }
//# sourceMappingURL=${name}.map`
  const map = (mappings) => JSON.stringify({ version: 3, sources: ['original.ts'], names: [], mappings })
  const files = {
    'large.js': script('large'),
    'large.map': map(`AAAA${';AACA'.repeat(1_000_000)}`),
    'bad.js': script('bad'),
    'bad.map': map('AAAF'),
  }
  const { grownBytes, names } = await run(async ({ loopscope, inPhase, sleep }) => {
    const burners = [require('./large.js'), require('./bad.js')]
    const heap = () => globalThis.gc() ?? process.memoryUsage().heapUsed
    const before = heap()
    for (const burn of burners) await inPhase('timers', () => burn(200))
    const names = () => loopscope.metrics().blockers.filter((each) => each.function === 'burn').map(({ file }) => file)
    while (names().length < 2 || names().some((file) => file.endsWith('large.js'))) await sleep(50)
    return { grownBytes: heap() - before, names: names() }
  }, { files, execArgv: ['--enable-source-maps', '--expose-gc'] })
  assert.deepEqual(names.map((file) => path.basename(file)).sort(), ['bad.js', 'original.ts'])
  between(grownBytes, -Infinity, 5e6, 'the growth of the heap')
})

test('our own frames are in no stack', async () => {
  const { metrics } = await run(({ loopscope, inPhase }) => loopscope.measure(() => inPhase('timers', function poll() {
    for (const end = Date.now() + 300; Date.now() < end;) loopscope.metrics()
  })), { options: QUIET })
  assert.equal(metrics.blockers[0].function, 'poll')
  const own = path.join(__dirname, '..', '..', 'lib')
  assert.deepEqual(onlyStall(metrics).stack.filter(({ file }) => file.startsWith(own)), [])
})
