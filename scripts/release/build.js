'use strict'

// Builds and checks one platform's release binaries: node scripts/release/build.js <platform> [folder]

const fs = require('node:fs')
const path = require('node:path')
const { BINARIES, SHARED_LIBC, root, compile, runScript } = require('../build')
const { checkBinary } = require('./check')
const { PLATFORMS } = require('./platforms')

runScript(() => {
  const [name, folder = path.join(root, 'dist')] = process.argv.slice(2)
  if (!Object.hasOwn(PLATFORMS, name)) throw new Error(`name a platform: ${Object.keys(PLATFORMS).join(', ')}.`)
  const { rust, zig } = PLATFORMS[name]

  const flags = [SHARED_LIBC]
  if (zig) flags.push(`-Clinker=${path.join(__dirname, 'zig-cc')}`, `-Clink-arg=--target=${zig}`)
  // This variable outranks all other flags, so a builder's own, such as target-cpu=native, stay out of a release.
  const env = { ...process.env, CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f') }

  for (const binary of BINARIES) {
    const library = compile(binary, ['--target', rust], env)
    checkBinary(library, name, { usesLibuv: binary === 'loopscope' })
    fs.cpSync(library, path.join(folder, `${binary}.${name}.node`))
  }
})
