'use strict'

// What monitoring costs a process with nothing to do. It is watched from outside, which does not wake it.

const { monitorEventLoopDelay } = require('node:perf_hooks')
const { setTimeout: sleep } = require('node:timers/promises')
const { startChild } = require('../support/child')
const { everythingSwitch } = require('../support/monitoring')
const { readThreads } = require('../support/proc')
const { against } = require('../support/report')
const { sum } = require('../support/statistics')

// The sampler keeps looking for two seconds after start-up, and the side thread for one more.
const SETTLE_MS = 5000
const MOST_WAKE_UPS = 2
const SHARE_OF_PEER = 0.25
// V8 would otherwise wake the loop to collect garbage, some seconds after start-up.
const NODE_FLAGS = ['--no-memory-reducer']

// Held here, since a histogram that is collected stops its timer.
const delay = monitorEventLoopDelay()
const MONITORS = { none() {}, loopscope: () => everythingSwitch().on(), delay: () => delay.enable() }

/** @param {keyof typeof MONITORS} monitor */
function idleWith(monitor) {
  MONITORS[monitor]()
}

/** @param {number} pid */
function readTotals(pid) {
  const threads = readThreads(pid)
  return {
    loopWakeUps: sum(threads.filter(({ isLoop }) => isLoop).map(({ wakeUps }) => wakeUps)),
    wakeUps: sum(threads.map(({ wakeUps }) => wakeUps)),
    cpuUs: sum(threads.map(({ cpuNs }) => cpuNs)) / 1000,
  }
}

/**
 * @param {string} monitor
 * @param {number} seconds
 * @returns {Promise<(total: keyof ReturnType<typeof readTotals>) => number>} its rise per second
 */
async function observe(monitor, seconds) {
  const { child, result, stop } = startChild(__filename, 'idleWith', monitor, NODE_FLAGS)
  const pid = /** @type {number} */ (child.pid)
  try {
    await result
    await sleep(SETTLE_MS)
    const before = readTotals(pid)
    await sleep(seconds * 1000)
    const after = readTotals(pid)
    return (total) => (after[total] - before[total]) / seconds
  } finally {
    await stop()
  }
}

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const [none, ours, peer] = await Promise.all(Object.keys(MONITORS).map((name) => observe(name, quick ? 1 : 10)))

  /** @type {(measure: string, total: Parameters<typeof ours>[0], limit?: number) => import('../support/report').Row} */
  const row = (measure, total, limit) => ({
    measure,
    ours: `${ours(total).toFixed(1)} (unmonitored: ${none(total).toFixed(1)})`,
    peer: `${peer(total).toFixed(1)} (monitorEventLoopDelay)`,
    ...against(ours(total), peer(total), limit),
  })
  return [
    {
      ...row('Idle: wake-ups a second, loop thread', 'loopWakeUps'),
      target: 'none added',
      met: ours('loopWakeUps') <= none('loopWakeUps'),
    },
    {
      ...row('Idle: wake-ups a second, all threads', 'wakeUps'),
      target: `at most ${MOST_WAKE_UPS} added`,
      met: ours('wakeUps') - none('wakeUps') <= MOST_WAKE_UPS,
    },
    row('Idle: µs of CPU a second, all threads', 'cpuUs', SHARE_OF_PEER),
  ]
}

module.exports = { run, idleWith }
