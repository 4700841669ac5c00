'use strict'

// Recordings of a small incident, for the page's tests.

const path = require('node:path')
const { run, tempDir } = require('./child')

/**
 * Records a process that serves jobs of the route `${name} job` in a function called `name`, with a dependency and
 * the thread pool. After every `restJobs` of them it blocks for the next of `blocksMs`.
 */
async function recordJobs({ name = 'culprit', blocksMs = [], restJobs = 25, env, ...options }) {
  const record = path.join(tempDir(), 'recording.ndjson')
  await run(async ({ loopscope, sleep }, { name, blocksMs, restJobs }) => {
    const compiled = (filename, source) => require('node:vm').runInThisContext(source, { filename })
    const digest = compiled('/app/node_modules/hasher/index.js', `
      function mix() { for (const end = Date.now() + 5; Date.now() < end;); }
      (function digest() { mix() })`)
    // A wait is the function's own even on a busy machine, where a spin would be starved.
    const job = compiled(`/app/${name.replaceAll('/', '')}.js`, `({ ${JSON.stringify(name)}(digest, ms) {
      if (ms) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
      else digest()
    } })`)[name]
    const serve = (ms) => new Promise((resolve) => setImmediate(() => resolve(loopscope.withRoute(`${name} job`, () => job(digest, ms)))))
    for (const ms of [...blocksMs, 0]) {
      for (let count = 0; count < restJobs; count++) {
        require('node:crypto').pbkdf2('a', 'b', 2000, 32, 'sha256', () => {})
        await serve(0).then(() => sleep(10))
      }
      await serve(ms)
    }
    return true
  }, { env, input: { name, blocksMs, restJobs }, options: { record, recordIntervalMs: 100, hangOutput: null, ...options } })
  return record
}

/** Moves a parsed line along the clock. */
function delay(record, ms) {
  record.from += ms
  record.to += ms
  for (const each of [...record.stalls.recent, ...record.stalls.earlier ?? [], record.block ?? {}]) each.startedAt += ms
}

module.exports = { recordJobs, delay }
