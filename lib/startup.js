'use strict'

const { performance } = require('node:perf_hooks')

/** Whether the program's entry script has yet to finish, so that its time is start-up and not a stall. */
function inStartup () {
  const { isPreloading } = /** @type {NodeJS.Module} */ (module)
  // A worker loads its script from a loop that is already running.
  return performance.nodeTiming.loopStart < 0 || isPreloading || require.main?.loaded === false
}

module.exports = { inStartup }
