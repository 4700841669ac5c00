'use strict'

// Builds the agent with the cargo feature `test-hooks`, for the few tests that need it. It is never packed.

const fs = require('node:fs')
const { platformName } = require('../lib/native/platform')
const { HOOKS_BINARY } = require('../test/support/hooks')
const { QUICK_BUILD } = require('../test/support/quick-build')
const { SHARED_LIBC, compile, runScript } = require('./build')

runScript(() => {
  const musl = platformName().endsWith('-musl') && { RUSTFLAGS: SHARED_LIBC }
  // Our own crate is optimised a little, so that a flood and Valgrind leave the program time to run.
  const library = compile('loopscope', ['--features=test-hooks', '--', '-Copt-level=1'], { ...process.env, ...QUICK_BUILD, ...musl })
  // Overwriting a library crashes every process that has it loaded.
  fs.rmSync(HOOKS_BINARY, { force: true })
  fs.copyFileSync(library, HOOKS_BINARY)
})
