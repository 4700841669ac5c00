'use strict'

// The agent as scripts/build-hooks.js builds it: with provokePanic(), floodSampler() and marks for Valgrind.

const fs = require('node:fs')
const path = require('node:path')

const HOOKS_BINARY = path.resolve(__dirname, '../../target/loopscope.test-hooks.node')
const NEEDS_HOOKS = { skip: !fs.existsSync(HOOKS_BINARY) && 'the binary with test hooks is missing: run npm run build:hooks' }
/** Node's arguments for loading it in place of the release binary. Workers inherit them. */
const USE_HOOKS = ['--require', require.resolve('./use-hooks')]

module.exports = { HOOKS_BINARY, NEEDS_HOOKS, USE_HOOKS }
