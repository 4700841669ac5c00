'use strict'

const assert = require('node:assert/strict')
const { describe, test } = require('node:test')
const { launch } = require('../support/child')

async function misbehave({ loopscope, inPhase, spin, sleep }, surroundings) {
  const fail = () => { throw new Error('hostile') }
  const { proxy: revoked, revoke } = Proxy.revocable({}, {})
  revoke()
  const values = [
    revoked,
    new Proxy({}, new Proxy({}, { get: () => fail })),
    Object.defineProperty(new Error('x'), 'stack', { get: fail }),
    { get [Symbol.toStringTag]() { return fail() } },
    { get then() { return fail() } },
    { then: async () => fail() },
    { then: (resolve) => setImmediate(resolve) },
    new (class extends Promise {
      constructor() { super((resolve) => resolve()) }
      then(...callbacks) { return Promise.reject(new Error('hostile')).then(...callbacks) }
    })(),
    'x'.repeat(1e6),
  ]
  const listeners = values.flatMap((value) => [() => value, () => { throw value }, async () => { throw value }])
  if (surroundings === 'warning listeners that fail') process.on('warning', fail).on('warning', async () => fail())
  if (surroundings === 'a closed stderr') require('node:fs').closeSync(2)
  let heard = false
  for (const listener of [...listeners, () => (heard = true)]) loopscope.on('stall', listener)
  loopscope.start({ logger: async () => { throw revoked } })
  await inPhase('timers', () => spin(80))
  while (!heard) await sleep(20)
  await sleep(20)
  process.exitCode = 7
  // The fault in this recording is reported at exit.
  loopscope.start({ logger: null, record: `${__filename}/impossible` })
}

describe('nothing that a listener or logger throws, returns or rejects with changes the exit code', { concurrency: true }, () => {
  for (const input of ['nothing else', 'warning listeners that fail', 'a closed stderr']) {
    test(`with ${input}`, async () => {
      const { code, stderr } = await launch(misbehave, { input }).ended
      assert.equal(code, 7, stderr)
      assert.ok(stderr.length < 50_000)
      if (input !== 'a closed stderr') assert.match(stderr, /LoopscopeWarning: loopscope's stall listener threw/)
    })
  }
})
