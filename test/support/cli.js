'use strict'

// Runs the command line as a user would.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { ROOT, startNode, tempDir } = require('./child')

const BIN = path.join(ROOT, 'bin', 'loopscope.js')

const start = (args, settings) => startNode([BIN, ...args], settings)
const cli = (args, settings) => start(args, settings).ended

/** Holds a command to have failed with exit code 2 and this message, and no stack trace. */
function refused({ code, stdout, stderr }, message) {
  assert.deepEqual([code, stdout], [2, ''], stderr)
  assert.match(stderr, message)
  assert.doesNotMatch(stderr, /\n +at /)
}

/** A copy of the package under an awkward path, without its binary if need be. */
function copyOfPackage({ withBinary }) {
  const copy = path.join(tempDir(), 'my "own" tools')
  const binaries = withBinary ? fs.readdirSync(ROOT).filter((name) => name.endsWith('.node')) : []
  for (const name of ['bin', 'lib', 'index.js', 'package.json', ...binaries]) {
    fs.cpSync(path.join(ROOT, name), path.join(copy, name), { recursive: true })
  }
  return path.join(copy, 'bin', 'loopscope.js')
}

module.exports = { BIN, start, cli, refused, copyOfPackage }
