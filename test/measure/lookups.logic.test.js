'use strict'

const assert = require('node:assert/strict')
const path = require('node:path')
const { describe, test } = require('node:test')
const { ROOT, launch, project, startNode } = require('../support/child')
const { between, near } = require('../support/expect')
const { needs, runProgram } = require('../support/other-programs')

/** Every lookup takes 200 ms and fails, and none leaves the process. */
const RESOLVER = `#include <netdb.h>
#include <unistd.h>
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
  usleep(200000);
  return EAI_NONAME;
}`

function withSlowResolver() {
  const cwd = project({ 'resolver.c': RESOLVER })
  runProgram('cc', ['-shared', '-fPIC', 'resolver.c', '-o', 'resolver.so'], { cwd })
  return { env: { LD_PRELOAD: path.join(cwd, 'resolver.so') } }
}

describe('lookups', process.platform === 'linux' ? needs('cc') : { skip: true }, () => {
  test('that queue beside idle threads have a wait of their own, in the figures and the report', async () => {
    const app = launch(async ({ loopscope, sleep }) => {
      loopscope.start({ record: 'lookups.ndjson' })
      await require('node:fs').promises.stat('.')
      while (!loopscope.metrics().threadPool) await sleep(20)
      const [reader, since] = [loopscope.reader(), performance.now()]
      async function waitOfLookup() {
        const askedAt = performance.now()
        await require('node:dns').promises.lookup('slow.test').catch(() => {})
        return performance.now() - askedAt - 200
      }
      // Twice each, since a canary that joins the queue as it fills finds only a part of it.
      const waits = await Promise.all(Array.from({ length: 16 }, () => waitOfLookup().then(waitOfLookup)))
      const [lastWaitMs, busyMs] = [Math.max(...waits), performance.now() - since]
      await sleep(400)
      const { threadPool: queued, elapsedMs } = reader.metrics()
      await sleep(300)
      return { lastWaitMs, busyShare: busyMs / elapsedMs, queued, after: reader.metrics().threadPool }
    }, withSlowResolver())
    const { lastWaitMs, busyShare, queued, after } = await app.result()
    near(queued.utilization, busyShare / 2, 0.25, 'the utilization of a pool that gives lookups half')
    between(queued.lookupWait.maxMs, lastWaitMs * 0.7, lastWaitMs + 250, 'the longest wait of a lookup')
    between(queued.wait.p90Ms, 0, lastWaitMs / 5, 'the wait of other jobs')
    assert.equal(after.lookupWait.maxMs, after.wait.maxMs)
    const { stdout } = await startNode([path.join(ROOT, 'bin/loopscope.js'), 'report', 'lookups.ndjson'], { cwd: app.cwd }).ended
    assert.match(stdout, /Wait of a lookup: .*, max [\d.]+ s\n {2}DNS lookups queued/)
  })

  test('may be queued as the monitor stops and the process exits', async () => {
    const app = launch(async ({ loopscope, sleep }) => {
      for (let i = 0; i < 200; i++) require('node:dns').lookup('slow.test', () => {})
      for (let round = 0; round < 3; round++) {
        loopscope.stop()
        loopscope.start()
        await sleep(250)
      }
      process.exit(0)
    }, { ...withSlowResolver(), timeoutMs: 15_000 })
    await app.result()
  })
})
