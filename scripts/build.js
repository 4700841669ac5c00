'use strict'

// Builds the release addon and puts it where lib/binding.js looks for it.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { platformName, unsupportedRuntime } = require('../lib/platform')

const root = path.join(__dirname, '..')

function build () {
  const cargo = spawnSync('cargo', ['build', '--release', '--locked', '--message-format=json-render-diagnostics'], {
    cwd: root, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], maxBuffer: Infinity,
  })
  if (cargo.error) throw new Error(`cargo could not be run (${cargo.error.message}). Install Rust 1.88 or later.`)
  if (cargo.status !== 0) throw new Error('cargo failed; its messages are above.')

  const artifacts = cargo.stdout.trim().split('\n').map((line) => JSON.parse(line))
  const library = artifacts.flatMap((artifact) => artifact.filenames ?? []).find((file) => /libloopscope\.(so|dylib)$/.test(file))
  const addon = path.join(root, `loopscope.${platformName()}.node`)
  // Renamed into place, since overwriting a library crashes every process that has it loaded.
  fs.copyFileSync(library, `${addon}.${process.pid}`)
  fs.renameSync(`${addon}.${process.pid}`, addon)
}

try {
  const reason = unsupportedRuntime()
  if (reason) console.error(`loopscope: nothing to build: ${reason}.`)
  else build()
} catch (error) {
  console.error(`loopscope: ${/** @type {Error} */ (error).message}`)
  process.exitCode = 1
}
