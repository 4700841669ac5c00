'use strict'

// Builds and checks one platform's release binary: node scripts/release/build.js <platform> [folder]

const fs = require('node:fs')
const path = require('node:path')
const { SHARED_LIBC, root, compile, runScript } = require('../build')
const { checkBinary } = require('./check')
const { PLATFORMS } = require('./platforms')

runScript(() => {
  const [name, folder = path.join(root, 'dist')] = process.argv.slice(2)
  if (!Object.hasOwn(PLATFORMS, name)) throw new Error(`name a platform: ${Object.keys(PLATFORMS).join(', ')}.`)
  const { rust, zig } = PLATFORMS[name]

  const flags = [SHARED_LIBC]
  if (zig) flags.push(`-Clinker=${path.join(__dirname, 'zig-cc')}`, `-Clink-arg=--target=${zig}`)
  // This variable outranks all other flags, so a builder's own, such as target-cpu=native, stay out of a release.
  const library = compile(['--target', rust], { ...process.env, CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f') })

  checkBinary(library, name)
  fs.cpSync(library, path.join(folder, `loopscope.${name}.node`))
})
