'use strict'

// Which measurements to ask the binary for, and how to explain those that are missing.

const { variable } = require('./environment')

/** @typedef {import('../native').Features} Features */

const TESTED_MAJORS = [18, 20, 22, 24, 26]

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
}

const NAMES = /** @type {(keyof Features)[]} */ (Object.keys(FEATURES))
const disabled = (variable('LOOPSCOPE_DISABLE') ?? '').split(',').map((name) => name.trim())

/**
 * Why a feature may not even be tried, or null.
 * @param {keyof Features} name
 */
function veto (name) {
  if (disabled.includes(FEATURES[name].switch)) return `LOOPSCOPE_DISABLE has ${FEATURES[name].switch}; remove it`
  const major = parseInt(process.versions.node)
  if (name === 'sixPhases' || TESTED_MAJORS.includes(major)) return null
  return `V8's hooks are untested on Node ${major}; use Node ${TESTED_MAJORS.join(', ')} or a newer loopscope`
}

/**
 * @param {'full' | 'phases'} detail
 * @returns {Features}
 */
function featuresToTry (detail) {
  const entries = NAMES.map((name) => [name, (name === 'sixPhases' || detail === 'full') && veto(name) === null])
  return Object.fromEntries(entries)
}

/**
 * What is missing from what `detail` promises, with the cause and the remedy; null if nothing is.
 * @param {'full' | 'phases'} detail
 * @param {import('../native').Health} health
 */
function explainMissing (detail, { features, layoutFault }) {
  const followsFromTasks = (/** @type {string} */ name) => !features.tasks && ['microtaskCount', 'stacks'].includes(name)
  const missing = NAMES.filter((name) => {
    return !features[name] && (name === 'sixPhases' || detail === 'full') && !followsFromTasks(name)
  })
  const explain = (/** @type {keyof Features} */ name) => {
    const fault = name === 'sixPhases' ? layoutFault : "this build of Node lacks a V8 function, or failed its calibration"
    return `${FEATURES[name].loss} (${veto(name) ?? `${fault}; use a supported Node or a newer loopscope`})`
  }
  return missing.map(explain).join('; ') || null
}

module.exports = { featuresToTry, explainMissing }
