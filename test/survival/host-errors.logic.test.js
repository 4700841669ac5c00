'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { launch, run } = require('../support/child')

async function throwFromListenersTick({ loopscope, inPhase, spin, sleep }, handled) {
  const uncaught = []
  new (require('node:async_hooks').AsyncLocalStorage)().enterWith('request')
  if (handled) process.on('uncaughtException', (error) => uncaught.push(error.message))
  loopscope.on('stall', function once() {
    loopscope.off('stall', once)
    process.nextTick(() => { throw new Error('the log stream broke') })
  })
  await inPhase('timers', () => spin(120))
  while (uncaught.length === 0) await sleep(20)
  return uncaught
}

test("what a listener's tick throws reaches uncaughtException", async () => {
  assert.deepEqual(await run(throwFromListenersTick, { input: true }), ['the log stream broke'])
})

test("with no handler, a listener's tick that throws ends the process as any other would", async () => {
  const app = await launch(throwFromListenersTick, { input: false }).ended
  assert.equal(app.code, 1)
  assert.match(app.stderr, /the log stream broke/)
})

test('it loads in a process that has closed its standard input', async () => {
  const status = await run(() => {
    require('node:fs').closeSync(0)
    return require('loopscope').metrics().status
  }, { load: false })
  assert.equal(status, 'running')
})
