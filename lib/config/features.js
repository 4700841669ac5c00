'use strict'

// Which measurements to ask the binary for, and how to explain those that are missing.

const { variable } = require('./environment')

/** @typedef {import('../native').Features} Features */

const TESTED_MAJORS = [18, 20, 22, 24, 26]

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
  gc: { switch: 'gc', loss: 'gc and memory are not measured' },
  stacks: { switch: 'stacks', loss: 'no stacks are taken, so there are no blockers' },
  sampler: {
    switch: 'sampler',
    loss: 'stacks come from interrupts of long tasks alone, so there are no hotspots and native calls can go unnamed',
  },
  scheduling: { switch: 'scheduling', loss: 'cpuMs and starvedMs are not measured' },
  threadPool: { switch: 'thread-pool', loss: 'threadPool is not measured' },
}

const NO_SLOT = "routes have no loopMs (V8's slot for the request under way was not found, or holds a value of another's)"

const NAMES = /** @type {(keyof Features)[]} */ (Object.keys(FEATURES))
const disabled = (variable('LOOPSCOPE_DISABLE') ?? '').split(',').map((name) => name.trim())

/**
 * Why a feature may not even be tried, or null.
 * @param {keyof Features} name
 */
function veto (name) {
  if (disabled.includes(FEATURES[name].switch)) return `LOOPSCOPE_DISABLE has ${FEATURES[name].switch}; remove it`
  const major = parseInt(process.versions.node)
  if (WITHOUT_V8.includes(name) || TESTED_MAJORS.includes(major)) return null
  return `V8's hooks are untested on Node ${major}; use Node ${TESTED_MAJORS.join(', ')} or a newer loopscope`
}

/**
 * @param {import('./options').Config['detail']} detail
 * @returns {Features}
 */
function featuresToTry (detail) {
  const entries = NAMES.map((name) => [name, (WITHOUT_V8.includes(name) || detail !== 'phases') && veto(name) === null])
  return Object.fromEntries(entries)
}

/**
 * What is missing from what `detail` promises, with the cause and the remedy; null if nothing is.
 * @param {import('./options').Config['detail']} detail
 * @param {import('../native').Health} health
 */
function explainMissing (detail, { features, layoutFault, samplerFault }) {
  const missing = NAMES.filter((name) => {
    const needed = NEEDS[name]
    return !features[name] && (WITHOUT_V8.includes(name) || detail !== 'phases') && (!needed || features[needed])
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
  const lacksSlot = features.routes && features.sampler && !features.requestSlot
  return [...missing.map(explain), ...lacksSlot ? [NO_SLOT] : []].join('; ') || null
}

module.exports = { TESTED_MAJORS, featuresToTry, explainMissing }
