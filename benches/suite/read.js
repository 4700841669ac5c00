'use strict'

// What metrics() costs the loop thread.

const { startMonitoring } = require('../support/monitoring')
const { BLOCKERS, RECENT_STALLS, fillStallsAndBlockers } = require('../support/stalls')
const { versusScrape } = require('../support/versus-scrape')
const { variedWork } = require('../support/workloads')

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const loopscope = startMonitoring()
  const options = { rounds: quick ? 10 : 200, limit: 0.1 }
  /** @param {number} windowMs */
  const windowOf = (windowMs) => () => loopscope.metrics({ windowMs })

  await variedWork(quick ? 500 : 6000)
  const ordinary = await versusScrape({
    'metrics()': () => loopscope.metrics(),
    'metrics(), 1 s window': windowOf(1000),
    'metrics(), 5 s window': windowOf(5000),
    'metrics(), 15 min window': windowOf(900_000),
  }, options)

  await fillStallsAndBlockers(loopscope)
  const lists = `${RECENT_STALLS} stalls and ${BLOCKERS} blockers`
  const full = await versusScrape({
    [`metrics(), ${lists}`]: () => loopscope.metrics(),
    [`metrics(), 1 min window, ${lists}`]: windowOf(60_000),
  }, options)
  return [...ordinary, ...full]
}

module.exports = { run }
