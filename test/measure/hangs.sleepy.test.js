'use strict'

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { tempDir, launch } = require('../support/child')
const { QUIET, between, covers, onlyStall, functionsOf, inStack, recordsIn } = require('../support/expect')

const hangsIn = (text) => recordsIn(text, 'loopscope.hang')

for (const kind of ['loop', 'await storm']) {
  test(`a process killed in an endless ${kind} has already named the function`, async () => {
    const app = launch((kit, kind) => {
      setImmediate(async function neverReturns() {
        for (;;) if (kind === 'await storm') await null
      })
    }, { input: kind, options: { hangAfterMs: 300, labels: { service: 'say "sso"\n' } }, timeoutMs: 5000 })
    await app.until(() => hangsIn(app.stderr).length > 0)
    app.child.kill('SIGKILL')
    await app.ended
    const [hang] = hangsIn(app.stderr)
    inStack(hang.stack, 'neverReturns')
    between(hang.blockedMs, 300, 1000, 'blockedMs')
    assert.deepEqual(
      [hang.phase, hang.pid, hang.threadId, hang.service],
      ['check', app.child.pid, 0, 'say "sso"\n'],
    )
  })
}

/** Hangs without using a core, so that these tests can run side by side. */
async function hangOnce({ loopscope, inPhase }, { openAsFd } = {}) {
  if (openAsFd) loopscope.start({ hangOutput: require('node:fs').openSync(openAsFd, 'a') })
  const measured = await loopscope.measure(() => inPhase('timers', function waitForLock() {
    const start = performance.now()
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600)
    return performance.now() - start
  }))
  return { ...measured, at: Date.now() }
}

describe('hang lines', { concurrency: 3 }, () => {
  const options = { ...QUIET, hangAfterMs: 200 }

  test('execSync is reported while it blocks, and is then a stall that used little CPU', async () => {
    const app = launch(({ loopscope, inPhase }) => loopscope.measure(() => {
      return inPhase('timers', function runBackup() {
        const start = Date.now()
        require('node:child_process').execSync('sleep 3')
        return { start, end: Date.now() }
      })
    }), { options: { ...QUIET, hangAfterMs: 500 } })
    await app.until(() => hangsIn(app.stderr).length > 0)
    const seenAt = Date.now()
    const { result: { start, end }, metrics } = await app.result()
    between(seenAt - start, 450, 2000, 'the time to the hang line')
    assert.equal(hangsIn(app.stderr)[0].phase, 'timers')
    const stall = onlyStall(metrics)
    covers(stall.durationMs, end - start, 'the stall')
    between(stall.cpuMs, 0, 300, 'cpuMs')
    assert.deepEqual([stall.cause, stall.stackIsLate], ['callback', false])
    inStack(stall.stack, 'runBackup')
  })

  for (const kind of ['path', 'file descriptor']) {
    test(`are appended to a ${kind}`, async () => {
      const file = path.join(tempDir(), 'hangs.log')
      fs.writeFileSync(file, 'earlier\n')
      const app = launch(hangOnce, kind === 'path'
        ? { options: { ...options, hangOutput: file } }
        : { options, input: { openAsFd: file } })
      await app.result()
      const text = fs.readFileSync(file, 'utf8')
      assert.match(text, /^earlier\n/)
      assert.ok(functionsOf(hangsIn(text)[0].stack).includes('waitForLock'), text)
      assert.equal(app.stderr, '')
    })
  }

  test('escape what a terminal would obey, and keep labels that are named like their fields', async () => {
    const note = 'é\x1b\x7f\x85\x9b\u061c\u200f\u2028\u2029\u202e\u2066'
    const app = launch(hangOnce, { options: { ...options, labels: { note, phase: 'canary', labels: 'own' } } })
    await app.result()
    const [hang] = hangsIn(app.stderr)
    assert.match(app.stderr, /^[ -~é\n]+$/)
    assert.deepEqual([hang.note, hang.phase, hang.labels], [note, 'timers', { phase: 'canary', labels: 'own' }])
  })

  test('are written without a stack at detail phases', async () => {
    const app = launch(hangOnce, { options: { ...options, detail: 'phases' } })
    await app.result()
    const [hang] = hangsIn(app.stderr)
    assert.deepEqual([hang.phase, hang.stack], ['timers', null])
  })

  const silent = {
    'with hangOutput: null': { ...options, hangOutput: null },
    'for a stall shorter than hangAfterMs': { ...options, hangAfterMs: 2000 },
  }
  for (const [when, options] of Object.entries(silent)) {
    test(`are not written ${when}`, async () => {
      const app = launch(hangOnce, { options })
      onlyStall((await app.result()).metrics)
      assert.equal(app.stdout + app.stderr, '')
    })
  }

  test('are not written for a long sleep', async () => {
    const app = launch(({ sleep }) => sleep(600), { options })
    await app.result()
    assert.equal(app.stderr, '')
  })

  const brokenOutputs = {
    'a closed pipe': () => {
      const app = launch(hangOnce, { options })
      app.child.stderr.destroy()
      return app
    },
    'a named pipe that nobody opens': () => {
      const hangOutput = path.join(tempDir(), 'fifo')
      execFileSync('mkfifo', [hangOutput])
      return launch(hangOnce, { options: { ...options, hangOutput } })
    },
  }
  for (const [output, start] of Object.entries(brokenOutputs)) {
    test(`to ${output} hold up neither the figures nor exit`, async () => {
      const { result: blockMs, metrics, at } = await start().result()
      between(Date.now() - at, 0, 1500, 'the time to exit')
      covers(onlyStall(metrics).durationMs, blockMs, 'the stall')
    })
  }
})
