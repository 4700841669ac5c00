'use strict'

// Builds the agent with the cargo feature `test-hooks`, for the few tests that need it. It is never packed.
// It is optimised as a release is, or it could not keep up under Valgrind.

const fs = require('node:fs')
const path = require('node:path')
const { platformName } = require('../lib/native/platform')
const { HOOKS_BINARY } = require('../test/support/hooks')
const { SHARED_LIBC, root, compile, runScript } = require('./build')

runScript(() => {
  const target = path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target')
  // In one folder the two libraries would replace each other. A copy of the release's has every dependency built.
  const [release, copy] = [path.join(target, 'release'), path.join(target, 'hooks', 'release')]
  if (fs.existsSync(release) && !fs.existsSync(copy)) fs.cpSync(release, copy, { recursive: true, preserveTimestamps: true })

  const musl = platformName().endsWith('-musl') && { RUSTFLAGS: `${process.env.RUSTFLAGS ?? ''} ${SHARED_LIBC}` }
  const library = compile('loopscope', ['--features=test-hooks', '--target-dir', path.dirname(copy)], { ...process.env, ...musl })
  // Overwriting a library crashes every process that has it loaded.
  fs.rmSync(HOOKS_BINARY, { force: true })
  fs.cpSync(library, HOOKS_BINARY)
})
