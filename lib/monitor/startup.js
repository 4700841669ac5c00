'use strict'

const { lazily } = require('../support/lazy')

const perfHooks = lazily(() => require('node:perf_hooks'))

/**
 * Whether the program's entry script has yet to finish, so that its time is start-up and not a stall.
 * @param {boolean} isRestart A top-level `await` can keep a module unfinished for good, so only a first start asks.
 */
function inStartup (isRestart) {
  const { isPreloading } = /** @type {NodeJS.Module} */ (module)
  // A worker loads its script from a loop that is already running.
  if (isPreloading || require.main?.loaded === false || perfHooks().performance.nodeTiming.loopStart < 0) return true
  return !isRestart && inModuleEntry()
}

/** Node 18 and 20 load an ES module entry from a running loop too, and have this listener until it has finished. */
function inModuleEntry () {
  return parseInt(process.versions.node) <= 20 && process.listeners('exit').some(({ name }) => name === 'handleProcessExit')
}

module.exports = { inStartup }
