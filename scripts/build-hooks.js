'use strict'

// Builds the agent with the cargo feature `test-hooks`, for the few tests that need it. It is never packed.

const fs = require('node:fs')
const path = require('node:path')
const { HOOKS_BINARY } = require('../test/support/hooks')
const { SHARED_LIBC, root, compile, runScript } = require('./build')

runScript(() => {
  const library = compile('loopscope', ['--features=test-hooks'], {
    ...process.env,
    RUSTFLAGS: `${process.env.RUSTFLAGS ?? ''} ${SHARED_LIBC}`,
    // A folder of its own, or this library and the release would replace each other.
    CARGO_TARGET_DIR: path.join(root, 'target', 'hooks'),
    CARGO_PROFILE_RELEASE_OPT_LEVEL: '1',
    CARGO_PROFILE_RELEASE_LTO: 'off',
    CARGO_PROFILE_RELEASE_CODEGEN_UNITS: '16',
  })
  // Overwriting a library crashes every process that has it loaded.
  fs.rmSync(HOOKS_BINARY, { force: true })
  fs.copyFileSync(library, HOOKS_BINARY)
})
