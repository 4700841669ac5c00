'use strict'

// Builds and checks one platform's release binaries: node scripts/release/build.js <platform> [folder] [--hooks]
// With --hooks it builds only the agent with test hooks, which is never packed.

const fs = require('node:fs')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { HOOKS_BINARY } = require('../../test/support/hooks')
const { BINARIES, SHARED_LIBC, root, compile, runScript } = require('../build')
const { checkBinary } = require('./check')
const { PLATFORMS } = require('./platforms')

runScript(() => {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { hooks: { type: 'boolean' } } })
  const [name, folder = path.join(root, 'dist')] = positionals
  if (!Object.hasOwn(PLATFORMS, name)) throw new Error(`name a platform: ${Object.keys(PLATFORMS).join(', ')}.`)
  const { rust, zig } = PLATFORMS[name]

  const flags = [SHARED_LIBC]
  if (zig) flags.push(`-Clinker=${path.join(__dirname, 'zig-cc')}`, `-Clink-arg=--target=${zig}`)
  // This variable outranks all other flags, so a builder's own, such as target-cpu=native, stay out of a release.
  const env = { ...process.env, CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f') }

  if (values.hooks) {
    const library = compile('loopscope', ['--target', rust, '--features=test-hooks'], env)
    return fs.cpSync(library, path.join(folder, path.basename(HOOKS_BINARY)))
  }
  for (const binary of BINARIES) {
    const library = compile(binary, ['--target', rust], env)
    checkBinary(library, name, { usesLibuv: binary === 'loopscope' })
    fs.cpSync(library, path.join(folder, `${binary}.${name}.node`))
  }
})
