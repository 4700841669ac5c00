'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { findBinary } = require('../../lib/native/binding')
const { run } = require('../support/child')
const { HOOKS_BINARY, NEEDS_HOOKS } = require('../support/hooks')

const TRACES = {
  provokePanic: 'provokePanic',
  floodSampler: 'floodSampler',
  'the planted panic': 'a panic was asked for',
  // rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51
  ...(process.arch === 'x64' && { "Valgrind's mark": Buffer.from('48c1c70348c1c70d48c1c73d48c1c733', 'hex') }),
}

function tracesIn(file) {
  const bytes = fs.readFileSync(file)
  return Object.keys(TRACES).filter((name) => bytes.includes(TRACES[name]))
}

function exported(hooks) {
  return run((_, instance) => Object.keys(require(instance).internal.native), { hooks, input: require.resolve('../../lib/monitor/instance') })
}

test('the release binary has no trace of a test hook', () => assert.deepEqual(tracesIn(findBinary('loopscope')), []))

test('the binary with hooks has each trace, and exports nothing else that the release lacks', NEEDS_HOOKS, async () => {
  assert.deepEqual(tracesIn(HOOKS_BINARY), Object.keys(TRACES))
  const [release, withHooks] = await Promise.all([false, true].map(exported))
  assert.deepEqual(withHooks.filter((name) => !release.includes(name)).sort(), ['floodSampler', 'provokePanic'])
})
