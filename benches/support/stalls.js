'use strict'

// Fills the two lists that make metrics() largest.

const { setTimeout: sleep } = require('node:timers/promises')
const vm = require('node:vm')

const RECENT_STALLS = 32
const BLOCKERS = 20
const STALL_MS = 60
const CALLERS = 8
const MOST_STALLS = 200

/**
 * Blockers are told apart by name and file, so each needs source text of its own.
 * @param {number} index
 * @returns {(depth: number) => void}
 */
function compileBlocker(index) {
  const source = `(function handleRoute${index}(depth) {
    if (depth > 0) return handleRoute${index}(depth - 1)
    for (const end = Date.now() + ${STALL_MS}; Date.now() < end;);
  })`
  return vm.runInThisContext(source, { filename: `/srv/service/src/routes/route-${index}.js` })
}

/** @param {typeof import('loopscope')} loopscope */
async function fillStallsAndBlockers(loopscope) {
  const blockers = Array.from({ length: BLOCKERS }, (_, index) => compileBlocker(index))
  for (let planted = 0; planted < MOST_STALLS; planted++) {
    const metrics = loopscope.metrics()
    if (metrics.stalls.recent.length >= RECENT_STALLS && metrics.blockers.length >= BLOCKERS) return
    setImmediate(blockers[planted % BLOCKERS], CALLERS)
    await sleep(STALL_MS + 5)
  }
  throw new Error(`${MOST_STALLS} planted stalls did not fill the lists of stalls and blockers`)
}

module.exports = { RECENT_STALLS, BLOCKERS, fillStallsAndBlockers }
