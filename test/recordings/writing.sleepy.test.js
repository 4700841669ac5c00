'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const hdr = require('hdr-histogram-js')
const { readReport } = require('../../lib/cli/recordings')
const { SLOW, recordsOf, edited } = require('../fixtures/recording-v1')
const { launch, run, tempDir } = require('../support/child')
const { between, covers, near, addsUp } = require('../support/expect')

const newFile = () => path.join(tempDir(), 'recording.ndjson')

/** Holds the records to be one run with no interval missing. */
function unbroken(records) {
  assert.deepEqual(records.map(({ seq }) => seq), records.map((_, index) => index))
  records.slice(1).forEach((record, index) => assert.equal(record.from, records[index].to))
}

function sameHotspots(recorded, live) {
  // Which of several equally light functions come last is chance.
  const heavier = ({ hotspots }) => hotspots.filter(({ totalMs }) => totalMs > (live.hotspots[19]?.totalMs ?? 0))
  const totals = (figures) => heavier(figures).map((spot) => `${spot.function} ${spot.file} ${spot.totalMs}`).sort()
  assert.ok(live.hotspots.length > 0)
  assert.deepEqual(totals(recorded), totals(live))
}

test('a recording holds what metrics() gave, and hdr-histogram-js decodes it to the same percentiles', async () => {
  const record = newFile()
  const live = await run(async ({ loopscope, inPhase, spin }) => {
    for (let turn = 0; turn < 300; turn++) await inPhase('check', () => spin((turn % 30) / 10))
    await inPhase('timers', function planted() {
      spin(120)
    })
    await inPhase('timers', () => {})
    loopscope.stop()
    return loopscope.metrics()
  }, { env: { LOOPSCOPE_RECORD: record }, options: { recordIntervalMs: 100, labels: { service: 'shop' } } })

  const records = recordsOf(record)
  assert.ok(records.length > 1)
  unbroken(records)
  const { format, version, origin } = records.at(-1)
  assert.deepEqual([format, version, origin.node], ['loopscope', 2, process.versions.node])
  assert.deepEqual(origin.labels, { service: 'shop' })

  const { figures } = readReport([record])
  for (const name of ['elapsedMs', 'waitMs', 'lag', 'busy', 'phases', 'tasks', 'microtasks', 'nextTick', 'gc']) {
    assert.deepEqual(figures[name], live[name], name)
  }
  assert.deepEqual([figures.stalls.count, figures.stalls.totalMs], [live.stalls.count, live.stalls.totalMs])
  sameHotspots(figures, live)
  assert.ok(figures.blockers.some((blocker) => blocker.stack.some((frame) => frame.function === 'planted')))

  for (const [name, expected] of Object.entries({ busy: live.busy, check: live.phases.check, tasks: live.tasks })) {
    const sum = hdr.build({ numberOfSignificantValueDigits: 2 })
    for (const { series } of records) if (series[name]) sum.add(hdr.decodeFromCompressedBase64(series[name].hdr))
    assert.equal(sum.totalCount, expected.count)
    for (const [percentile, key] of [[50, 'p50Ms'], [90, 'p90Ms'], [99, 'p99Ms'], [100, 'maxMs']]) {
      near(sum.getValueAtPercentile(percentile) / 1e6, expected[key], 0.01, `${name} ${key}`)
    }
  }
})

for (const [ending, code] of [['running dry', 0], ['process.exit()', 3], ['an uncaught error', 1]]) {
  test(`the last interval is written when the process ends by ${ending}`, async () => {
    const record = newFile()
    const app = await launch(async ({ inPhase, spin, report }, code) => {
      report(await inPhase('timers', () => spin(200)))
      setTimeout(() => {
        if (code === 3) process.exit(3)
        if (code === 1) throw new Error('planted')
      }, 5)
    }, { input: code, options: { record, recordIntervalMs: 60_000 } }).ended
    assert.equal(app.code, code)
    const { figures, intervals } = readReport([record])
    assert.equal(intervals, 1)
    covers(figures.phases.timers.maxMs, app.reports[0], 'the block')
  })
}

test('kill -9 loses at most one interval', async () => {
  const record = newFile()
  const app = await launch(async ({ sleep, report }) => {
    await sleep(1750)
    report(Date.now())
    process.kill(process.pid, 'SIGKILL')
  }, { options: { record, recordIntervalMs: 500 } }).ended
  assert.equal(app.signal, 'SIGKILL')
  unbroken(recordsOf(record))
  between(app.reports[0] - readReport([record]).figures.to, -50, 500 + 100, 'the time lost')
})

const UNWRITABLE = {
  'a full disk': ['/dev/full', /No space left/],
  'a missing directory': [path.join(tempDir(), 'absent', 'recording.ndjson'), /No such file/],
  'a directory that cannot be made': [`${SLOW}/recordings/`, /Not a directory/],
}
for (const [fault, [record, cause]] of Object.entries(UNWRITABLE)) {
  const skip = record === '/dev/full' && !fs.existsSync(record) && 'this system has no /dev/full'
  test(`${fault} is reported once, and the service goes on`, { skip }, async () => {
    const app = launch(async ({ loopscope, sleep, inPhase, spin }) => {
      await sleep(700)
      return loopscope.measure(() => inPhase('timers', () => spin(80)))
    }, { options: { record, recordIntervalMs: 100 } })
    const { result, metrics } = await app.result()
    assert.equal(metrics.status, 'running')
    covers(metrics.phases.timers.maxMs, result, 'a later block')
    const warnings = app.stderr.split('\n').filter((line) => line.includes('`record` cannot be written'))
    assert.equal(warnings.length, 1, app.stderr)
    assert.match(warnings[0], cause)
    assert.ok(warnings[0].includes(record))
  })
}

test('nothing is lost when the path becomes writable again', async () => {
  const record = path.join(tempDir(), 'later', 'recording.ndjson')
  const live = await run(async ({ loopscope, sleep, inPhase, spin }, record) => {
    await inPhase('timers', () => spin(80))
    await Promise.all([require('node:events').once(process, 'warning'), sleep(500)])
    require('node:fs').mkdirSync(require('node:path').dirname(record))
    await sleep(200)
    loopscope.stop()
    return loopscope.metrics()
  }, { input: record, env: { LOOPSCOPE_RECORD: record }, options: { recordIntervalMs: 100 } })
  const { figures, notes } = readReport([record])
  assert.deepEqual([figures.elapsedMs, figures.iterations, notes], [live.elapsedMs, live.iterations, []])
  sameHotspots(figures, live)
})

test('renaming the file rotates it, and no interval is lost or repeated', async () => {
  const record = newFile()
  await run(async ({ sleep }, record) => {
    const fs = require('node:fs')
    for (const suffix of ['.2', '.1']) {
      while (!fs.existsSync(record)) await sleep(120)
      fs.renameSync(record, record + suffix)
    }
    await sleep(200)
    return true
  }, { input: record, options: { record, recordIntervalMs: 100 } })
  const records = ['.2', '.1', ''].flatMap((suffix) => recordsOf(record + suffix))
  unbroken(records)
  assert.equal(readReport([path.dirname(record)]).intervals, records.length)
})

for (const [target, suffix, files] of [['directory', '/made/', 6], ['file', '/shared.ndjson', 1]]) {
  test(`processes and workers that share a ${target} do not collide`, async () => {
    const directory = tempDir()
    const main = async ({ startWorker, sleep }) => {
      const worker = ({ sleep }) => {
        require('loopscope').start({ recordIntervalMs: 100 })
        sleep(400)
      }
      startWorker(worker)
      startWorker(worker)
      await sleep(400)
    }
    const settings = { env: { LOOPSCOPE_RECORD: directory + suffix }, options: { recordIntervalMs: 100 } }
    const apps = [launch(main, settings), launch(main, settings)]
    await Promise.all(apps.map((app) => app.result()))

    const holder = path.dirname(`${directory}${suffix}x`)
    const names = fs.readdirSync(holder)
    assert.equal(names.length, files)
    const records = names.flatMap((name) => recordsOf(path.join(holder, name)))
    for (const { child } of apps) {
      for (const threadId of [0, 1, 2]) {
        const own = records.filter(({ origin }) => origin.pid === child.pid && origin.threadId === threadId)
        assert.ok(own.length > 0)
        unbroken(own)
      }
    }
    const { runs, intervals, notes } = readReport([directory])
    assert.deepEqual([runs, intervals, notes], [6, records.length, []])
  })
}

test('four cluster workers that block for 200 ms each merge to four stalls of 200 ms', async () => {
  const directory = tempDir()
  const app = launch(async ({ inPhase, sleep }, directory) => {
    const cluster = require('node:cluster')
    if (cluster.isPrimary) {
      const blocks = []
      while (blocks.length < 4) blocks.push(await new Promise((resolve) => cluster.fork().once('message', resolve)))
      cluster.disconnect()
      return blocks
    }
    require('loopscope').start({ record: directory, stallThresholdMs: 190 })
    await sleep(20)
    process.send(await inPhase('timers', function holdLoop() {
      const began = performance.now()
      while (performance.now() - began < 200) continue
      return performance.now() - began
    }))
  }, { input: directory, load: false })
  const blocks = await app.result()
  const { figures, runs } = readReport([directory])
  assert.deepEqual([runs, figures.stalls.count], [4, 4])
  covers(figures.lag.maxMs, Math.max(...blocks), 'the longest lag')
  assert.deepEqual([figures.blockers[0].function, figures.blockers[0].count], ['holdLoop', 4])
  addsUp(figures)
})

test('a baseline sets the limits of relative rules, with counts scaled to the window', async () => {
  const alerts = [
    { name: 'lag', metric: 'lag.maxMs', above: { baseline: 1.5 }, windowMs: 1000 },
    { name: 'stalled', metric: 'stalls.totalMs', above: { baseline: 1.2 }, windowMs: 1000 },
    { name: 'out-of-reach', metric: 'lag.maxMs', above: { baseline: 100 }, windowMs: 1000 },
  ]
  const fired = await run(async ({ loopscope, sleep, inPhase, spin }) => {
    const fired = {}
    loopscope.on('alert', ({ name, state, limit }) => state === 'firing' && (fired[name] = limit))
    await sleep(1100)
    await inPhase('timers', () => spin(500))
    while (!fired.lag || !fired.stalled) await sleep(50)
    return fired
  }, { options: { baseline: SLOW, alerts } })
  const { lag, stalls, elapsedMs } = readReport([SLOW]).figures
  assert.deepEqual(Object.keys(fired).sort(), ['lag', 'stalled'])
  near(fired.lag, 1.5 * lag.maxMs, 1e-9, 'the limit on lag')
  near(fired.stalled, 1.2 * stalls.totalMs * 1000 / elapsedMs, 1e-9, 'the limit on stalled time')
})

test('a baseline that cannot give a limit is refused with the cause', async () => {
  const absent = newFile()
  const withoutGc = edited(SLOW, ({ features }) => (features.gc = false))
  const [unread, unmeasured] = await run(({ loopscope }, baselines) => baselines.map((baseline) => {
    try {
      return loopscope.start({ baseline, alerts: [{ name: 'gc', metric: 'gc.major.maxMs', above: { baseline: 2 } }] })
    } catch (error) {
      return `${error.name}: ${error.message}`
    }
  }), { input: [absent, withoutGc] })
  assert.ok(unread.startsWith(`RangeError: loopscope: baseline cannot be read: ${absent}: No such file`), unread)
  assert.match(unmeasured, /^RangeError: .*the baseline did not measure gc\.major\.maxMs$/)
})
