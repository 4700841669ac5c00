'use strict'

// The old or the new code, started once and watched.

const { duration } = require('../../wording/format')
const { watched } = require('../watched')
const { failure } = require('./failure')
const { startJob } = require('./job')
const { hasInEnvironment } = require('./process-groups')
const { portCheck, refuseIfAnswering, urlCheck } = require('./readiness')
const { watchThreads } = require('./threads')
const { waitUntil } = require('./wait')

/** @typedef {Awaited<ReturnType<typeof startSide>>} Side */

const MENTION_WAIT_AFTER_MS = 5000
/** For a thread that may never answer, and for a wrapper such as npm to follow its child's exit. */
const STRAGGLER_MS = 1000

/**
 * @param {import('./run').Run} run
 * @param {import('../arguments').Ab} command
 * @param {AbortSignal} signal
 */
async function startSide ({ name, files, tell }, { ready, readyTimeoutMs, [name]: script }, signal) {
  if (ready) await refuseIfAnswering(ready)
  const { env } = watched(['/bin/sh', '-c', script], { path: files.recording })
  const threads = await watchThreads()
  const job = await startJob(script, { env: threads.withPreload(env), log: files.sideLog }).catch((error) => {
    threads.close()
    throw error
  })
  let hasListened = false

  return {
    job,
    threads,

    async untilReady () {
      const check = ready ? urlCheck(ready) : portCheck(threads)
      /** @type {string | null} */
      let obstacle = null
      const isSettled = async () => job.hasEnded() || (obstacle = await check()) === null
      const firstWaitMs = Math.min(MENTION_WAIT_AFTER_MS, readyTimeoutMs)
      if (!await waitUntil(isSettled, { timeoutMs: firstWaitMs, signal }) && firstWaitMs < readyTimeoutMs) {
        await tell(`not ready yet: ${obstacle}; waiting up to ${duration(readyTimeoutMs)}`)
        await waitUntil(isSettled, { timeoutMs: readyTimeoutMs - firstWaitMs, signal })
      }
      if (job.hasEnded()) {
        const advice = job.hasSucceeded() ? ['A side must stay in the foreground until it is stopped.'] : []
        throw failure(`the ${name} side ${job.ending()} before it was ready`, job, advice)
      }
      if (obstacle) {
        throw failure(`the ${name} side was not ready in ${duration(readyTimeoutMs)}: ${obstacle}`, job, [
          '--ready-timeout allows more time, and --ready URL says how to tell that it is ready.',
          'A script that sets NODE_OPTIONS must keep what is there: NODE_OPTIONS="$NODE_OPTIONS --flag".',
        ])
      }
      hasListened = threads.ports().length > 0
    },

    /** Returns when the recording is complete, or a server has proved to be hung. */
    async finishRecording () {
      threads.finishRecordings()
      const unfinished = () => threads.all().filter((thread) => !thread.isFinished)
      await waitUntil(() => threads.isHung() || unfinished().every(({ ports }) => ports.length === 0), { signal })
      await waitUntil(() => unfinished().length === 0, { timeoutMs: STRAGGLER_MS, signal })
    },

    async throwIfCrashed () {
      // A supervisor such as nodemon outlives its server.
      const hasLostPorts = hasListened && threads.ports().length === 0
      if (hasLostPorts) await waitUntil(job.hasEnded, { timeoutMs: STRAGGLER_MS, signal })
      if (job.hasEnded()) throw failure(`the ${name} side ${job.ending()} under load`, job)
      if (hasLostPorts) throw failure(`the ${name} side stopped listening under load`, job)
    },

    async stop () {
      const strays = threads.all().map(({ pid }) => pid).filter((pid) => hasInEnvironment(pid, threads.marker))
      // A hung loop cannot run a handler for SIGTERM.
      await job.stop({ strays, graceMs: threads.isHung() ? 0 : undefined }).finally(threads.close)
    },
  }
}

module.exports = { startSide }
