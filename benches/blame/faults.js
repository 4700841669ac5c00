'use strict'

// The faults that are planted. Each culprit does its own spinning, since a shared helper would take the blame.

const { execSync } = require('node:child_process')
const { pbkdf2Sync } = require('node:crypto')
const { spin } = require('../support/workloads')

/**
 * @typedef {{ nameLength: number, hashRounds: number }} Sizes for the calls that cannot watch the clock
 *
 * @typedef {object} Fault
 * @property {import('loopscope').Stall['cause']} cause
 * @property {(sizes: Sizes) => unknown} plant a promise, if the block outlasts the call
 * @property {string} [culprit] left out when no one function is to blame
 * @property {() => void} [prepare]
 */

const BLOCK_MS = 150
const BACKLOG_CALLBACKS = 500
const FREEZE_TIMEOUT_MS = 2000

function renderReport() {
  for (const end = Date.now() + BLOCK_MS; Date.now() < end;);
}

async function expandGroups() {
  for (const end = Date.now() + BLOCK_MS; Date.now() < end;) await Promise.resolve()
}

/** @type {(end: number, done: (value?: unknown) => void) => void} */
function retryAtOnce(end, done) {
  if (Date.now() < end) process.nextTick(retryAtOnce, end, done)
  else done()
}

/** @param {number} length */
function validateName(length) {
  return /^(a+)+$/.test(`${'a'.repeat(length)}!`)
}

/** @param {number} rounds */
function hashPassword(rounds) {
  return pbkdf2Sync('password', 'salt', rounds, 32, 'sha256')
}

/** @type {string} */
let directory

async function readDirectory() {
  await null
  return JSON.parse(directory)
}

/** @type {(depth: number, end: number) => number} */
const walk = require('node:vm').runInThisContext(
  '(function walk(depth, end) { if (depth) return walk(depth - 1, end) + 1; while (Date.now() < end); })',
  '/srv/node_modules/walker/index.js',
)

function copyGraph() {
  return walk(200, Date.now() + BLOCK_MS)
}

function runCommand() {
  return execSync(`sleep ${BLOCK_MS / 1000}`)
}

/** Every object survives, so collecting costs several times what allocating does. */
function buildIndex() {
  /** @type {object | null} */
  let head = null
  for (const end = Date.now() + BLOCK_MS; Date.now() < end;) {
    for (let id = 0; id < 1000; id++) head = { id, next: head }
  }
  return head
}

function queueCallbacks() {
  for (let queued = 0; queued < BACKLOG_CALLBACKS; queued++) setImmediate(spin, BLOCK_MS / BACKLOG_CALLBACKS)
  return new Promise((resolve) => setImmediate(resolve))
}

/** Runs until the clock jumps, so that nearly all of the stall is the freeze. */
function awaitFreeze() {
  const start = Date.now()
  process.send?.({ freezeMs: BLOCK_MS })
  for (let last = start, now = Date.now(); now - last < BLOCK_MS / 2; last = now, now = Date.now()) {
    if (now - start > FREEZE_TIMEOUT_MS) throw new Error('the process was never frozen')
  }
}

/** @type {Record<string, Fault>} */
const FAULTS = {
  'Spinning callback': { cause: 'callback', culprit: 'renderReport', plant: renderReport },
  'await storm': { cause: 'microtasks', culprit: 'expandGroups', plant: expandGroups },
  'nextTick recursion': {
    cause: 'nextTick',
    culprit: 'retryAtOnce',
    plant: () => new Promise((resolve) => retryAtOnce(Date.now() + BLOCK_MS, resolve)),
  },
  'Regular expression': {
    cause: 'callback',
    culprit: 'validateName',
    // V8 interprets an expression's first run, and the size was found with a compiled one.
    prepare: () => [1, 2].forEach(validateName),
    plant: ({ nameLength }) => validateName(nameLength),
  },
  pbkdf2Sync: { cause: 'callback', culprit: 'hashPassword', plant: ({ hashRounds }) => hashPassword(hashRounds) },
  'JSON.parse after an await': {
    cause: 'callback',
    culprit: 'readDirectory',
    prepare: () => { directory = `[${'1.2345678901234567e-7,'.repeat(2_000_000)}0]` },
    plant: readDirectory,
  },
  'Under 200 frames of a library': { cause: 'callback', culprit: 'copyGraph', plant: copyGraph },
  execSync: { cause: 'callback', culprit: 'runCommand', plant: runCommand },
  'Allocation burst': {
    cause: 'gc',
    culprit: 'buildIndex',
    // From Node 24, V8 soon allocates these in the old generation, and collecting is then the smaller part.
    prepare: () => require('node:v8').setFlagsFromString('--no-allocation-site-pretenuring'),
    plant: buildIndex,
  },
  Backlog: { cause: 'backlog', plant: queueCallbacks },
  'SIGSTOP in a callback': { cause: 'suspended', plant: awaitFreeze },
}

/**
 * @param {() => unknown} trial
 * @returns {number} how many such trials make one block
 */
function trialsPerBlock(trial) {
  const timesMs = Array.from({ length: 4 }, () => {
    const start = performance.now()
    trial()
    return performance.now() - start
  })
  return BLOCK_MS / Math.min(...timesMs)
}

/** @returns {Sizes} */
function calibrate() {
  return {
    nameLength: 20 + Math.round(Math.log2(trialsPerBlock(() => validateName(20)))),
    hashRounds: Math.round(20_000 * trialsPerBlock(() => hashPassword(20_000))),
  }
}

module.exports = { FAULTS, calibrate }
