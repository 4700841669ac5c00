'use strict'

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT, KIT, tempDir, project, startNode, launch, run } = require('../support/child')
const { QUIET, between, covers, onlyStall, noStall } = require('../support/expect')

const BINARIES = fs.readdirSync(ROOT).filter((name) => name.endsWith('.node'))
const API = ['metrics', 'reader', 'measure', 'start', 'stop', 'on', 'off']

test('ES modules get named exports, and the same monitor as require()', async () => {
  const cwd = project({
    'app.mjs': `
      import loopscope, { ${API} } from 'loopscope'
      import { createRequire } from 'node:module'
      const require = createRequire(import.meta.url)
      const { report, inPhase, spin } = require(${JSON.stringify(KIT)})
      start(${JSON.stringify(QUIET)})
      const measured = await measure(() => inPhase('timers', () => spin(130)))
      stop()
      const statuses = [metrics(), loopscope.metrics(), require('loopscope').metrics()].map((m) => m.status)
      report({ ...measured, statuses, types: [${API}].map((member) => typeof member) })`,
  })
  const { result, metrics, statuses, types } = await startNode(['app.mjs'], { cwd }).result()
  assert.deepEqual(types, API.map(() => 'function'))
  covers(onlyStall(metrics).durationMs, result, 'the stall')
  assert.deepEqual(statuses, ['stopped', 'stopped', 'stopped'])
})

test('node -r watches a program that has not loaded it', async () => {
  const { topLevelMs, blockMs, metrics } = await run(async ({ inPhase, spin, settle }) => {
    const topLevelMs = spin(100)
    const blockMs = await inPhase('check', () => spin(150))
    await settle()
    return { topLevelMs, blockMs, metrics: require('loopscope').metrics() }
  }, { execArgv: ['-r', 'loopscope'], load: false, topLevel: true })
  between(metrics.startupMs, topLevelMs, Infinity, 'startupMs')
  covers(metrics.phases.check.maxMs, blockMs, 'check.maxMs')
  between(metrics.stalls.count, 1, 2, 'stalls.count')
})

/** Calls the whole API, as an application that knows nothing of the monitor's state would. */
async function useEverything({ inPhase, spin, sleep }) {
  const [warnings, records, heard] = [[], [], []]
  process.on('warning', (warning) => warnings.push(warning.message))
  const loopscope = require('loopscope')
  const listener = (stall) => heard.push(stall)
  loopscope.start({ logger: (record) => records.push(record) })
  loopscope.on('stall', listener)
  const reader = loopscope.reader()
  const { result, metrics } = await loopscope.measure(() => inPhase('timers', () => spin(60) && 'done'))
  loopscope.off('stall', listener)
  loopscope.stop()
  loopscope.start()
  await sleep(10)
  const views = [metrics, loopscope.metrics(), loopscope.metrics({ windowMs: 1000 }), reader.metrics()]
  const addons = Object.keys(require.cache).filter((file) => file.endsWith('.node'))
  return { result, views, warnings, records, heard, addons }
}

function didNothing({ result, views, heard }, status) {
  assert.equal(result, 'done')
  assert.deepEqual(heard, [])
  for (const view of views) {
    assert.equal(view.status, status)
    assert.deepEqual([view.iterations, view.lag.p99Ms, view.phases.poll.totalMs, view.tasks], [0, 0, 0, null])
    noStall(view)
  }
}

/** A copy of the package in which each binary is what `damage` makes of it, or absent. */
function damagedPackage(damage) {
  const dir = tempDir()
  for (const name of ['package.json', 'index.js', 'lib']) {
    fs.cpSync(path.join(ROOT, name), path.join(dir, name), { recursive: true })
  }
  for (const name of damage ? BINARIES : []) {
    fs.writeFileSync(path.join(dir, name), damage(fs.readFileSync(path.join(ROOT, name))))
  }
  return dir
}

for (const [binary, packageDir] of [['present', () => ROOT], ['missing', damagedPackage]]) {
  test(`LOOPSCOPE=off makes everything a silent no-op, with the binary ${binary}`, async () => {
    const app = launch(useEverything, { load: false, env: { LOOPSCOPE: 'off' }, packageDir: packageDir() })
    const outcome = await app.result()
    didNothing(outcome, 'stopped')
    assert.deepEqual([outcome.addons, outcome.records, app.stderr], [[], [], ''])
  })
}

const damages = {
  missing: null,
  empty: () => '',
  'not a library': () => 'version https://git-lfs.github.com/spec/v1\n'.repeat(100),
  'cut short': (bytes) => bytes.subarray(0, bytes.length >> 2),
}
for (const [name, damage] of Object.entries(damages)) {
  test(`with a binary that is ${name}, the application runs and is warned once`, async () => {
    const outcome = await run(useEverything, { load: false, packageDir: damagedPackage(damage) })
    didNothing(outcome, 'unsupported')
    const { reason } = outcome.views[1]
    assert.match(reason, /install|build/i, 'the reason gives the remedy')
    assert.equal(outcome.warnings.length, 1)
    assert.ok(outcome.warnings[0].includes(reason), outcome.warnings[0])
    assert.deepEqual(outcome.records.map((record) => record.event), ['loopscope.status'])
  })
}

test('a service loads the analyser only for a baseline', { skip: process.platform !== 'linux' }, async () => {
  const loaded = await run(({ loopscope }, baseline) => {
    const isLoaded = () => require('node:fs').readFileSync('/proc/self/maps', 'utf8').includes('loopscope-analysis.')
    loopscope.start({ record: 'recording.ndjson', logger() {} })
    const before = isLoaded()
    loopscope.start({ baseline })
    return [before, isLoaded()]
  }, { input: path.join(ROOT, 'test/fixtures/recording-v1.ndjson') })
  assert.deepEqual(loaded, [false, true])
})

test('a service loads the code of the log only for a logger', async () => {
  const loaded = await run(({ loopscope }) => {
    const isLoaded = () => Object.keys(require.cache).some((file) => /\/lib\/(logging|wording)\//.test(file))
    loopscope.start({ record: 'recording.ndjson' })
    const before = isLoaded()
    loopscope.start({ logger() {} })
    return [before, isLoaded()]
  })
  assert.deepEqual(loaded, [false, true])
})

/** Measures a block after a deploy has deleted the package. The logger comes before or after that. */
async function outliveThePackage({ loopscope, inPhase, spin, sleep }, { packageDir, isLoggerLate }) {
  const [events, warnings] = [[], []]
  const logger = ({ event }) => events.push(event)
  process.on('warning', ({ message }) => warnings.push(message))
  if (!isLoggerLate) loopscope.start({ logger })
  require('node:fs').rmSync(packageDir, { recursive: true })
  loopscope.start({ logger })
  const { metrics } = await loopscope.measure(() => inPhase('timers', () => spin(100)))
  const profile = await loopscope.profile()
  loopscope.stop()
  await sleep(1)
  return { status: metrics.status, hasProfile: profile.length > 0, isLogged: events.includes('loopscope.stall'), warnings }
}

test('with the package deleted, a logger keeps working, and a first logger is one warning', { skip: process.platform !== 'linux' }, async () => {
  function outcomeWith(isLoggerLate) {
    const packageDir = damagedPackage((bytes) => bytes)
    return run(outliveThePackage, { packageDir, input: { packageDir, isLoggerLate } })
  }
  assert.deepEqual(await outcomeWith(false), { status: 'running', hasProfile: true, isLogged: true, warnings: [] })
  const { warnings, ...late } = await outcomeWith(true)
  assert.deepEqual([late, warnings.length], [{ status: 'running', hasProfile: true, isLogged: false }, 1])
  assert.match(warnings[0], /loading of the log threw/)
})

// A second libuv must never operate on Node's loop.
test('the binary defines no libuv symbol of its own', { skip: process.platform !== 'linux' }, () => {
  assert.notDeepEqual(BINARIES, [])
  for (const name of BINARIES) {
    const defined = (...flags) => execFileSync('nm', ['--defined-only', ...flags, path.join(ROOT, name)], {
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 2 ** 28,
    })
    const symbols = defined('--dynamic') + defined()
    assert.match(symbols, /napi_register_module_v1/)
    assert.deepEqual(symbols.match(/ uv_\w+/g), null)
  }
})

/** Gives what a worker's worker measures. Both have an `env` of their own. */
async function measuredInWorker(kit, workerEnv) {
  const { Worker } = require('node:worker_threads')
  const inner = `const { status, tasks, gc, cpuMs } = require('loopscope').metrics()
    require(${JSON.stringify(workerEnv.KIT)}).report([status, ...[tasks, gc, cpuMs].map((figure) => figure !== null)])`
  const outer = `new (require('node:worker_threads').Worker)(${JSON.stringify(inner)}, ${JSON.stringify({ eval: true, env: workerEnv })})`
  await require('node:events').once(new Worker(outer, { eval: true, env: {} }), 'exit')
}

for (const [what, env, workerEnv, expected] of [
  ['no switch', {}, {}, ['running', true, true, true]],
  ['LOOPSCOPE=off', { LOOPSCOPE: 'off' }, { LOOPSCOPE: 'phases' }, ['stopped', false, false, false]],
  ['LOOPSCOPE=phases', { LOOPSCOPE: 'phases' }, {}, ['running', false, false, true]],
  ['LOOPSCOPE_DISABLE', { LOOPSCOPE_DISABLE: 'gc' }, { LOOPSCOPE_DISABLE: 'scheduling' }, ['degraded', true, false, false]],
  ["PM2's LOOPSCOPE=off", { pm2_env: '{"LOOPSCOPE":"off"}' }, {}, ['stopped', false, false, false]],
]) {
  test(`${what} holds in a worker with its own env, whether or not the main thread loads loopscope`, async () => {
    for (const load of process.platform === 'linux' ? [true, false] : [true]) {
      assert.deepEqual(await launch(measuredInWorker, { env, load, input: { ...workerEnv, KIT } }).result(), expected)
    }
  })
}

test('a switch that the application sets before loading reaches a worker with its own env', async () => {
  const files = { 'dotenv.js': "if (require('node:worker_threads').isMainThread) process.env.LOOPSCOPE = 'off'" }
  const [status] = await launch(measuredInWorker, { files, execArgv: ['-r', './dotenv.js'], input: { KIT } }).result()
  assert.equal(status, 'stopped')
})
