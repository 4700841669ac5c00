'use strict'

// What is written when the application runs out of descriptors, or ends abruptly.

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { recordsOf } = require('../fixtures/recording-v1')
const { cleanEnv, launch, project, run, tempDir } = require('../support/child')
const { between, recordsIn } = require('../support/expect')

test('a descriptor leak from before the first line loses no interval, rotation or hang line', () => {
  function main() {
    const fs = require('node:fs')
    const leak = () => {
      try {
        for (;;) fs.openSync('/dev/null')
      } catch {
        // None is left.
      }
    }
    const until = async (file) => {
      while (!fs.statSync(file, { throwIfNoEntry: false })?.size) await new Promise((resolve) => setTimeout(resolve, 20))
      leak()
    }
    require('loopscope').start({ record: 'now', recordIntervalMs: 100, hangOutput: 'hangs', hangAfterMs: 200 })
    leak()
    until('now').then(async () => {
      fs.renameSync('now', 'rotated')
      await until('now')
      while (!fs.existsSync('hangs'));
      await until('hangs')
    })
  }
  const cwd = project({ 'app.js': `(${main})()` })
  execFileSync('sh', ['-c', 'ulimit -n 64 && exec "$0" app.js', process.execPath], { cwd, env: cleanEnv(), timeout: 20_000 })
  const records = ['rotated', 'now'].flatMap((name) => recordsOf(path.join(cwd, name)))
  assert.deepEqual(records.map(({ seq }) => seq), records.map((_, index) => index))
  assert.ok(records.some(({ stalls }) => stalls.totalNs >= 200e6))
  assert.ok(recordsIn(fs.readFileSync(path.join(cwd, 'hangs'), 'utf8'), 'loopscope.hang').length > 0)
})

test('stop() gives back the descriptor of the recording', async () => {
  const [stopped, running, recording, after] = await run(({ loopscope }, record) => {
    // The side thread has files of /proc open for moments.
    const count = () => Math.min(...Array.from({ length: 500 }, () => require('node:fs').readdirSync('/dev/fd').length))
    const steps = [() => loopscope.stop(), () => loopscope.start(), () => loopscope.start({ record }), () => loopscope.stop()]
    return steps.map((step) => (step(), count()))
  }, { input: `${tempDir()}/` })
  assert.deepEqual([recording, after], [running + 1, stopped])
})

function blockAndExit({ spin }, { record, fault }) {
  if (fault === 'an earlier listener exits') process.on('exit', () => process.exit(3))
  require('loopscope').start({ record, recordIntervalMs: 60_000 })
  if (fault === 'the listeners are removed') process.removeAllListeners('exit')
  setTimeout(() => {
    spin(150)
    process.exit(3)
  }, 20)
}

for (const fault of ['the listeners are removed', 'an earlier listener exits']) {
  for (const thread of ['the main thread', 'a worker']) {
    test(`the block before process.exit() in ${thread} is recorded when ${fault}`, async () => {
      const input = { record: `${tempDir()}/`, fault }
      const inWorker = `({ startWorker }, input) => {
        startWorker(\`(kit) => (\${${blockAndExit}})(kit, \${JSON.stringify(input)})\`).on('exit', process.exit)
      }`
      const app = await launch(thread === 'a worker' ? inWorker : blockAndExit, { input, load: false }).ended
      assert.deepEqual([app.code, app.stderr], [3, ''])
      const { figures, intervals } = readReport([input.record])
      assert.equal(intervals, 1)
      assert.ok(figures.busy.maxMs >= 149, `${figures.busy.maxMs}`)
    })
  }
}

test('threads with a blocked output share one wait at exit, and a healthy one is still written', async () => {
  const [fifo, record] = ['fifo', 'healthy'].map((name) => path.join(tempDir(), name))
  execFileSync('mkfifo', [fifo])
  const at = await run(async ({ sleep, report }, records) => {
    const { Worker } = require('node:worker_threads')
    const code = `const { parentPort, workerData: record } = require('node:worker_threads')
      require('loopscope').start({ record })
      setInterval(() => parentPort.postMessage(0), 20)`
    for (const workerData of records) await require('node:events').once(new Worker(code, { eval: true, workerData }), 'message')
    await sleep(20)
    report(Date.now())
    process.exit()
  }, { input: [...Array(6).fill(fifo), record], options: { record: fifo } })
  between(Date.now() - at, 400, 2500, 'the time to exit')
  assert.equal(readReport([record]).intervals, 1)
})
