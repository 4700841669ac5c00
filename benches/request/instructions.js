'use strict'

// Counts the example service's instructions under callgrind, which needs no hardware counters.

const { execFile, fork } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { promisify } = require('node:util')
const { request } = require('../../examples/sso/client')
const { runLoad } = require('../../examples/sso/harness')
const { everythingOn, temporaryDirectory } = require('../support/monitoring')
const { progress } = require('../support/report')

/**
 * @typedef {{ loop: number, side: number, others: number }} Instructions by thread
 * @typedef {{ warmUp: number, small: number, large: number, repeats: number }} Amounts of requests
 */

const SERVER = require.resolve('../../examples/sso/server')
const LOAD_TIMEOUT_SECONDS = 600
const CALLGRIND_FLAGS = [
  '--tool=callgrind',
  '--quiet',
  '--instr-atstart=no',
  '--separate-threads=yes',
  '--compress-strings=no',
  // Otherwise a busy loop thread can starve the side thread.
  '--fair-sched=yes',
]
// Compiling and collecting then follow the work done, not the clock or the scheduler.
const NODE_FLAGS = ['--single-threaded', '--no-memory-reducer', '--min-semi-space-size=16']
// Under callgrind every iteration would be a stall.
const SLOWED_DOWN = { stallThresholdMs: 60_000, hangAfterMs: 600_000, largeDrain: { durationMs: 1000 } }

/**
 * Reads and removes one dump, which is a file for each thread.
 * @param {string} directory
 * @returns {Instructions}
 */
function takeDump(directory) {
  const counts = { loop: 0, side: 0, others: 0 }
  for (const name of fs.readdirSync(directory).filter((file) => /^dump\.\d+-\d+$/.test(file))) {
    const text = fs.readFileSync(path.join(directory, name), 'latin1')
    fs.rmSync(path.join(directory, name))
    const thread = name.endsWith('-01') ? 'loop' : /^ob=.*loopscope[^/]*\.node$/m.test(text) ? 'side' : 'others'
    counts[thread] += Number(/^totals: (\d+)/m.exec(text)?.[1] ?? 0)
  }
  if (counts.loop === 0) throw new Error('callgrind wrote no counts')
  return counts
}

/**
 * Each load begins with a login and new connections. The slope between two amounts leaves those out.
 * @param {boolean} monitored
 * @param {Amounts} amounts
 * @returns {Promise<Instructions[]>} per request, for each repeat
 */
async function countInstructions(monitored, { warmUp, small, large, repeats }) {
  const directory = temporaryDirectory()
  const options = JSON.stringify({ ...everythingOn(), ...SLOWED_DOWN })
  const service = fork(SERVER, ['--style=await', `--loopscope=${options}`], {
    execPath: 'valgrind',
    execArgv: [...CALLGRIND_FLAGS, `--callgrind-out-file=${directory}/dump`, process.execPath, ...NODE_FLAGS],
    env: { ...process.env, LOOPSCOPE: monitored ? undefined : 'off' },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  })
  const exited = once(service, 'exit')
  const ended = exited.then(([code, signal]) => Promise.reject(new Error(`the service ended with ${signal ?? code}`)))
  const [{ port }] = await Promise.race([once(service, 'message'), ended])

  /** @param {string[]} command */
  const tellCallgrind = (...command) => promisify(execFile)('vgdb', [`--pid=${service.pid}`, ...command])

  /** @param {number} amount */
  async function send(amount) {
    const { failures } = await runLoad({ port, scenario: 'check-only', amount, seconds: LOAD_TIMEOUT_SECONDS })
    if (failures > 0) throw new Error(`${failures} of ${amount} requests failed`)
  }

  /** @param {number} amount */
  async function count(amount) {
    await tellCallgrind('zero')
    await send(amount)
    await tellCallgrind('dump')
    return takeDump(directory)
  }

  try {
    const { status, reason } = JSON.parse((await request(port, { path: '/loopscope' })).text)
    if (monitored && status !== 'running') throw new Error(`under callgrind, loopscope is ${status}: ${reason}`)
    await send(warmUp)
    await tellCallgrind('instrumentation', 'on')
    const slopes = []
    for (let repeat = 1; repeat <= repeats; repeat++) {
      progress(`Counting instructions, ${monitored ? 'on' : 'off'}: ${repeat} of ${repeats}`)
      const [few, many] = [await count(small), await count(large)]
      /** @param {keyof Instructions} thread */
      const slope = (thread) => (many[thread] - few[thread]) / (large - small)
      slopes.push({ loop: slope('loop'), side: slope('side'), others: slope('others') })
    }
    return slopes
  } finally {
    service.kill()
    await exited
  }
}

module.exports = { countInstructions }
