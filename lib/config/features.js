'use strict'

// Which measurements to ask the binary for, and how to explain those that are missing.

const { getHeapStatistics } = require('node:v8')
const { variable } = require('./environment')

/** @typedef {import('../native').Features} Features */

const TESTED_MAJORS = [18, 20, 22, 24, 26]

/** V8 walks the whole heap to announce existing code, at almost a millisecond a megabyte. */
const LARGEST_HEAP_MB = 256
/** With this flag V8 searches its heap during a sample, which is not safe in a signal handler. */
const UNSAFE_FLAG = /--interpreted[-_]frames[-_]native[-_]stack/

/** These need no hook in V8, and so work at any detail and on any version. */
const WITHOUT_V8 = ['sixPhases', 'scheduling', 'threadPool']
/** @type {Partial<Record<keyof Features, keyof Features>>} */
const NEEDS = { microtaskCount: 'tasks', stacks: 'tasks', sampler: 'stacks' }

/** @type {Record<keyof Features, { switch: string, loss: string }>} */
const FEATURES = {
  sixPhases: {
    switch: 'private-fields',
    loss: 'the phases timers, pending, idlePrepare and close are merged into check',
  },
  tasks: { switch: 'tasks', loss: 'tasks, microtasks, nextTick, stacks and blockers are not measured' },
  microtaskCount: {
    switch: 'microtask-count',
    loss: 'microtasks are not counted, and drains under 0.01 ms are left out',
  },
  gc: { switch: 'gc', loss: 'gc is not measured' },
  stacks: { switch: 'stacks', loss: 'no stacks are taken, so there are no blockers' },
  sampler: {
    switch: 'sampler',
    loss: 'stacks come from interrupts of long tasks alone, so there are no hotspots and native calls can go unnamed',
  },
  scheduling: { switch: 'scheduling', loss: 'cpuMs and starvedMs are not measured' },
  threadPool: { switch: 'thread-pool', loss: 'threadPool is not measured' },
}

const NAMES = /** @type {(keyof Features)[]} */ (Object.keys(FEATURES))
const disabled = (variable('LOOPSCOPE_DISABLE') ?? '').split(',').map((name) => name.trim())

/**
 * Read when the sampler is first wanted, so that one which is running stays on as the heap grows.
 * @type {number | undefined}
 */
let heapMbAtFirst

function vetoSampler () {
  const flag = UNSAFE_FLAG.exec(`${process.execArgv} ${process.env.NODE_OPTIONS}`)
  if (flag) return `the sampler is not safe with ${flag[0]}; remove that flag`
  heapMbAtFirst ??= Math.round(getHeapStatistics().used_heap_size / 2 ** 20)
  if (heapMbAtFirst <= LARGEST_HEAP_MB) return null
  return `starting the sampler on a heap of ${heapMbAtFirst} MB would pause the process; ` +
    'load loopscope earlier, with node --require loopscope'
}

/**
 * Why a feature may not even be tried, or null.
 * @param {keyof Features} name
 */
function veto (name) {
  if (disabled.includes(FEATURES[name].switch)) return `LOOPSCOPE_DISABLE has ${FEATURES[name].switch}; remove it`
  const major = parseInt(process.versions.node)
  if (WITHOUT_V8.includes(name) || TESTED_MAJORS.includes(major)) return name === 'sampler' ? vetoSampler() : null
  return `V8's hooks are untested on Node ${major}; use Node ${TESTED_MAJORS.join(', ')} or a newer loopscope`
}

/**
 * @param {'full' | 'phases'} detail
 * @returns {Features}
 */
function featuresToTry (detail) {
  const entries = NAMES.map((name) => [name, (WITHOUT_V8.includes(name) || detail === 'full') && veto(name) === null])
  return Object.fromEntries(entries)
}

/**
 * What is missing from what `detail` promises, with the cause and the remedy; null if nothing is.
 * @param {'full' | 'phases'} detail
 * @param {import('../native').Health} health
 */
function explainMissing (detail, { features, layoutFault, samplerFault }) {
  const missing = NAMES.filter((name) => {
    const needed = NEEDS[name]
    return !features[name] && (WITHOUT_V8.includes(name) || detail === 'full') && (!needed || features[needed])
  })
  const upgrade = 'use a supported Node or a newer loopscope'
  /** @type {Partial<Record<keyof Features, string>>} */
  const faults = {
    sixPhases: `${layoutFault}; ${upgrade}`,
    sampler: `the sampler is off because ${samplerFault}`,
    scheduling: 'this system has no /proc/thread-self/schedstat',
  }
  const explain = (/** @type {keyof Features} */ name) => {
    const fault = faults[name] ?? `this build of Node lacks a V8 function, or failed its calibration; ${upgrade}`
    return `${FEATURES[name].loss} (${veto(name) ?? fault})`
  }
  return missing.map(explain).join('; ') || null
}

module.exports = { TESTED_MAJORS, featuresToTry, explainMissing }
