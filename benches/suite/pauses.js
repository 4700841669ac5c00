'use strict'

// The longest that monitoring holds the loop, `start()` aside. A task reads the clock without rest, so each gap
// between two readings is an interruption. Ours come in every process, and the machine's in some, so the calmest counts.

const fs = require('node:fs')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { callInChild } = require('../support/child')
const { everythingSwitch, temporaryDirectory } = require('../support/monitoring')

const TARGET_MS = 1
const TASK_MS = 20
const WATCH = `module.exports = function longestGap(ms) {
  let longest = 0
  for (let last = performance.now(), end = last + ms; last < end;) {
    const now = performance.now()
    if (now - last > longest) longest = now - last
    last = now
  }
  return longest
}`

/**
 * The watching function comes after this many megabytes of other code, in one file.
 * @param {number} megabytes
 */
function writeBundle(megabytes) {
  const file = path.join(temporaryDirectory(), 'bundle.js')
  const filler = (/** @type {number} */ id) => `function unused${id}(list) {\n  return list.filter((each) => each.id !== ${id})\n}\n`
  fs.writeFileSync(file, Array.from({ length: megabytes * 1e6 / filler(1e5).length }, (_, id) => filler(id)).join('') + WATCH)
  return file
}

/** @param {{ file: string, monitored: boolean, tasks: number }} input */
async function longestPause({ file, monitored, tasks }) {
  require('fastify')
  if (monitored) everythingSwitch().on()
  /** @type {(ms: number) => number} */
  const longestGap = require(file)
  // Too briefly to be sampled, so that it is compiled before it is watched.
  for (let turn = 0; turn < 200; turn++) await sleep(1, longestGap(0.05))
  let longest = 0
  for (let task = 0; task < tasks; task++) longest = Math.max(longest, await sleep(5, longestGap(TASK_MS)))
  return longest
}

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const rows = []
  for (const [name, megabytes] of Object.entries({ 'a usual application': 0.1, 'a 30 MB bundle': quick ? 1 : 30 })) {
    const file = writeBundle(megabytes)
    /** @type {Record<'on' | 'off', number[]>} */
    const longest = { on: [], off: [] }
    for (let round = 0; round < (quick ? 1 : 7); round++) {
      for (const [side, list] of Object.entries(longest)) {
        list.push(await callInChild(__filename, 'longestPause', { file, monitored: side === 'on', tasks: 10 }))
      }
    }
    const [ours, bare] = [Math.min(...longest.on), Math.min(...longest.off)]
    const target = megabytes < 1 && { target: `< ${TARGET_MS} ms`, met: ours < TARGET_MS }
    rows.push({ measure: `Longest pause, ${name}`, ours: `${ours.toFixed(2)} ms`, peer: `${bare.toFixed(2)} ms (unmonitored)`, ...target })
  }
  return rows
}

module.exports = { run, longestPause }
