'use strict'

// A new descriptor gets the lowest free number, which is a standard stream's once the application has closed that.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { launch, run } = require('../support/child')

/** Has loopscope open all that it can, and says which standard streams are then open. */
async function useEverything({ report, sleep, spin }) {
  const fs = require('node:fs')
  const loopscope = require('loopscope')
  loopscope.start({ record: 'recordings/', recordIntervalMs: 100, hangOutput: 'hangs', hangAfterMs: 100 })
  await require('node:util').promisify(require('node:crypto').pbkdf2)('password', 'salt', 1000, 32, 'sha256')
  while (!loopscope.metrics().threadPool || !fs.existsSync('recordings')) await sleep(20)
  while (!fs.existsSync('hangs')) {
    spin(200)
    await sleep(20)
  }
  const isOpen = (descriptor) => fs.existsSync(`/proc/self/fd/${descriptor}`)
  // A placeholder lasts for microseconds.
  let taken = [0, 1, 2]
  for (let look = 0; look < 5; look++) {
    taken = taken.filter(isOpen)
    await sleep(10)
  }
  for (const descriptor of [1, 2]) await new Promise((resolve) => fs.write(descriptor, "the application's output\n", resolve))
  if (process.env.ENDING === 'stop()') loopscope.stop()
  await sleep(20)
  report({ taken })
}

describe('closed standard streams stay closed, and abort nothing', { skip: process.platform !== 'linux' }, () => {
  for (const [place, ending] of [['before loading', 'exit'], ['after loading', 'stop()'], ['before a worker', 'exit']]) {
    test(`closed ${place}, until ${ending}`, async () => {
      const app = launch(async (kit, { place, source }) => {
        const close = () => [0, 1, 2].forEach((descriptor) => require('node:fs').closeSync(descriptor))
        if (place === 'before a worker') {
          // Node's own loop for the worker must not get them either.
          const worker = kit.startWorker(`(kit) => {
            const { parentPort } = require('node:worker_threads')
            parentPort.once('message', () => (${source})(kit))
            parentPort.postMessage('ready')
          }`, { stdout: true, stderr: true })
          await require('node:events').once(worker, 'message')
          close()
          return worker.postMessage('closed')
        }
        if (place === 'after loading') require('loopscope')
        close()
        await require('./use-everything')(kit)
      }, {
        input: { place, source: String(useEverything) },
        files: { 'use-everything.js': `module.exports = ${useEverything}` },
        env: { ENDING: ending },
        load: false,
      })
      assert.deepEqual(await app.result(), { taken: [] })
      const recordings = fs.readdirSync(path.join(app.cwd, 'recordings')).map((name) => path.join('recordings', name))
      for (const file of ['hangs', ...recordings]) {
        assert.doesNotMatch(fs.readFileSync(path.join(app.cwd, file), 'utf8'), /application's output/)
      }
    })
  }

  test('nor does the descriptor that names a directory whose name is not UTF-8 take one', async () => {
    const isTaken = await run(({ loopscope }) => {
      const fs = require('node:fs')
      fs.mkdirSync(Buffer.from([0xff]))
      fs.symlinkSync(Buffer.from([0xff]), 'link')
      process.chdir('link')
      loopscope.stop()
      fs.closeSync(0)
      loopscope.start({ hangOutput: 'hangs' })
      loopscope.stop()
      return fs.existsSync('/proc/self/fd/0')
    })
    assert.equal(isTaken, false)
  })
})
