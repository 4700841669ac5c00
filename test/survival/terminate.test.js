'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { launch } = require('../support/child')
const { between, functionsOf, recordsIn } = require('../support/expect')
const { WITH_HOST_KIT, ON_LINUX } = require('../support/host-kit')

const WORKERS = 200
const settings = { ...WITH_HOST_KIT, load: false, timeoutMs: 120_000 }
const input = { workers: WORKERS, doomed: require.resolve('../support/doomed-workers') }

test(`${WORKERS} terminated workers, the only threads to load it, leave nothing behind`, ON_LINUX, async () => {
  const app = launch(async (kit, { workers, doomed }) => {
    const { footprint, footprintBackTo } = require(process.env.HOST_KIT)
    const { STATES, terminateWorker } = require(doomed)
    // Node keeps some threads and descriptors from its first worker and its first file access on.
    await new (require('node:worker_threads').Worker)('', { eval: true }).terminate()
    await require('node:fs/promises').stat('.')
    const before = footprint()

    const endings = []
    let started = 0
    async function terminateInTurn() {
      while (started < workers) endings.push(await terminateWorker(STATES[started % STATES.length], started++ % 30))
    }
    await Promise.all([terminateInTurn(), terminateInTurn()])
    return { before, after: await footprintBackTo(before), endings }
  }, { ...settings, input })
  const { before, after, endings } = await app.result()
  assert.deepEqual(endings, Array(WORKERS).fill('running 1'))
  assert.deepEqual([after.threads, after.descriptors], [before.threads, before.descriptors])
  assert.equal(app.stderr, '')
  const hangs = recordsIn(fs.readFileSync(path.join(app.cwd, 'hangs.log'), 'utf8'), 'loopscope.hang')
  between(hangs.filter(({ stack }) => functionsOf(stack).includes('spin')).length, 1, Infinity, 'captured stacks')
})
