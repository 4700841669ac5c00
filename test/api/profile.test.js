'use strict'

// profile() and `report --profile`. test/integration/profile-readers.test.js gives them to other programs.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { PROFILED, SLOW, saved } = require('../fixtures/recording-v1')
const { launch, run, tempDir } = require('../support/child')
const { cli, refused } = require('../support/cli')
const { between } = require('../support/expect')
const { HOSTILE, msIn, profiledApp, readPprof } = require('../support/profiles')

const planted = profiledApp()
const near = (value, expected, what) => between(value, expected - 0.1, expected + 0.1, what)

test('pprof has the time of hotspots, routes and collections, with phase, cause and route', async () => {
  const { pprof, metrics } = await planted
  const profile = readPprof(pprof)
  assert.deepEqual(profile.types, ['wall/nanoseconds'])
  near(profile.from, metrics.from, 'the start')
  near(profile.durationMs, metrics.to - metrics.from, 'the duration')
  const gcMs = Object.values(metrics.gc).reduce((sum, { totalMs }) => sum + totalMs, 0)
  near(msIn(profile, '(garbage collector)'), gcMs, 'collections')
  near(msIn(profile), metrics.hotspots.reduce((sum, { totalMs }) => sum + totalMs, gcMs), 'the total')
  near(msIn({ samples: profile.samples.filter(({ labels }) => labels.route) }), metrics.routes[0].loopMs, 'the route')

  const labelsOf = (name) => profile.samples.filter(({ names }) => names.includes(name)).sort((a, b) => b.ms - a.ms).map(({ labels }) => labels)
  const { cause } = metrics.stalls.longest.find(({ durationMs, phase }) => durationMs >= 300 && phase === 'timers')
  assert.deepEqual(labelsOf('signToken')[0], { cause, phase: 'timers', route: 'job sign' })
  assert.deepEqual([...new Set(labelsOf(HOSTILE).map(({ phase, route }) => `${phase} ${route}`))], ['poll undefined'])
})

test('folded stacks have the same times, and no name can break a line', async () => {
  const { pprof, folded } = await planted
  const lines = fs.readFileSync(folded, 'utf8').trimEnd().split('\n')
  for (const line of lines) assert.match(line, /^\P{Cc}+ \d+$/u)
  const ms = (text) => lines.filter((line) => line.includes(text)).reduce((sum, line) => sum + line.split(' ').at(-1) / 1000, 0)
  near(ms(';signToken ('), msIn(readPprof(pprof), 'signToken'), 'signToken')
  near(ms(';a�b��[2J<img src=x> ('), msIn(readPprof(pprof), HOSTILE), 'the hostile name')
})

test('report --profile gives what profile() gave', async () => {
  const { pprof, record } = await planted
  const file = path.join(tempDir(), 'new', 'cpu.pb.gz')
  const { code, stdout, stderr } = await cli(['report', record, '--profile', file])
  assert.deepEqual([code, stderr], [0, `Profile: ${file}\n`])
  assert.match(stdout, /^Hotspots/m)
  const [recorded, live] = [file, pprof].map(readPprof)
  for (const name of ['signToken', HOSTILE, '(garbage collector)', undefined]) near(msIn(recorded, name), msIn(live, name), name)
  const labelSets = ({ samples }) => new Set(samples.map(({ labels }) => JSON.stringify(labels)))
  assert.deepEqual(labelSets(recorded), labelSets(live))
})

test('report --profile refuses what it cannot do, and writes nothing', async () => {
  const [file, recording] = [path.join(tempDir(), 'cpu.folded'), saved(fs.readFileSync(PROFILED), 'day.pb.gz')]
  await Promise.all([
    [[PROFILED, '--profile', 'cpu.svg'], /--profile needs a file that ends in/],
    [[PROFILED, SLOW, '--profile', file], /needs every interval to have one/],
    [[PROFILED, '--profile', file, '--until', '2001-01-01'], /nothing was recorded/],
    [[PROFILED, '--profile', recording], /--profile would overwrite/],
  ].map(async ([args, message]) => refused(await cli(['report', ...args]), message)))
  assert.ok(!fs.existsSync(file))
})

test('a window leaves out what came before it, and has what has just ended', async () => {
  const bytes = await run(async ({ loopscope, inPhase, spin, sleep }) => {
    await inPhase('timers', function earlier() { spin(100) })
    await sleep(1500)
    await inPhase('timers', function justNow() { spin(100) })
    const profiles = await Promise.all([loopscope.profile({ windowMs: 1000 }), loopscope.profile()])
    return profiles.map((profile) => profile.toString('base64'))
  })
  const [window, whole] = bytes.map((text) => readPprof(Buffer.from(text, 'base64')))
  assert.deepEqual([window, whole].map((each) => ['earlier', 'justNow'].map((name) => msIn(each, name) > 0)), [[false, true], [true, true]])
  between(window.durationMs, 999, whole.durationMs - 100, "the window's length")
})

test('it needs no thread pool, rejects bad options, and survives the end of its worker', async () => {
  const outcome = await run(async ({ loopscope, startWorker }) => {
    const errors = await Promise.all([{ format: 'svg' }, { windowMs: 5 }, { seconds: 5 }, null].map((options) => {
      return loopscope.profile(options).catch((error) => error.name)
    }))
    await loopscope.profile()
    const { threadPool } = loopscope.metrics()
    const worker = startWorker(async () => {
      await require('loopscope').profile()
      require('node:worker_threads').parentPort.postMessage(null)
      for (;;) await require('loopscope').profile()
    })
    await require('node:events').once(worker, 'message')
    await worker.terminate()
    return { errors, threadPool }
  })
  assert.deepEqual(outcome, { errors: ['RangeError', 'RangeError', 'TypeError', 'TypeError'], threadPool: null })
})

test('without the sampler it gives no bytes and one warning, and none when switched off', async () => {
  const lengths = async ({ loopscope }) => [(await loopscope.profile()).length, (await loopscope.profile()).length]
  const [phases, off] = ['phases', 'off'].map((LOOPSCOPE) => launch(lengths, { env: { LOOPSCOPE } }))
  assert.deepEqual([await phases.result(), await off.result(), off.stderr], [[0, 0], [0, 0], ''])
  assert.equal(phases.stderr.match(/the sampler is off/g).length, 1)
})
