'use strict'

const assert = require('node:assert/strict')

const PHASES = ['timers', 'pending', 'idlePrepare', 'poll', 'check', 'close']
const REACHABLE_PHASES = PHASES.filter((phase) => phase !== 'idlePrepare')

// What a busy machine may add to a figure by taking the CPU away. Planted faults are well above it.
const NOISE_MS = 60

// Options under which that noise is no stall, and a planted 200 ms is one.
const QUIET = { stallThresholdMs: 100 }

function between(actual, low, high, what) {
  const inRange = typeof actual === 'number' && actual >= low && actual <= high
  assert.ok(inRange, `${what} is ${actual}, expected ${low} to ${high}`)
}

/** Within a share of the expected value. */
function near(actual, expected, share, what) {
  between(actual, expected * (1 - share), expected * (1 + share), what)
}

/** A figure holds a planted block: all of it, but for the histograms' 1%, and only noise besides. */
function covers(actual, plantedMs, what) {
  between(actual, plantedMs * 0.99, plantedMs * 1.01 + NOISE_MS, what)
}

function onlyStall({ stalls }) {
  assert.equal(stalls.count, 1, `expected one stall: ${JSON.stringify(stalls)}`)
  assert.equal(stalls.recent.length, 1)
  return stalls.recent[0]
}

function noStall({ stalls }) {
  assert.deepEqual(stalls, { count: 0, totalMs: 0, recent: [], longest: [] })
}

/** The phases and the wait account for the elapsed time. */
function addsUp(metrics) {
  const sum = PHASES.reduce((total, phase) => total + metrics.phases[phase].totalMs, metrics.waitMs)
  near(sum, metrics.elapsedMs, 0.01, 'the phases plus the wait')
}

function functionsOf(stack) {
  return (stack ?? []).map((frame) => frame.function)
}

function inStack(stack, name) {
  assert.ok(functionsOf(stack).includes(name), `${name} is not in ${JSON.stringify(stack)}`)
}

/** The JSON lines of some output that are the given event. */
function recordsIn(text, event) {
  const lines = text.split('\n').slice(0, -1).filter((line) => line.startsWith('{'))
  return lines.map((line) => JSON.parse(line)).filter((record) => record.event === event)
}

module.exports = {
  PHASES, REACHABLE_PHASES, NOISE_MS, QUIET,
  between, near, covers, onlyStall, noStall, addsUp, functionsOf, inStack, recordsIn,
}
