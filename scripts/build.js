'use strict'

// Builds the two release binaries and puts them where lib/native/binding.js looks for them, and builds the page.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { platformName, unsupportedRuntime } = require('../lib/native/platform')

const root = path.join(__dirname, '..')
/** The agent and the analyser. Each has the name of its crate. */
const BINARIES = ['loopscope', 'loopscope-analysis']
/** An addon shares Node's C library. Without this flag, Rust's musl targets build no shared library at all. */
const SHARED_LIBC = '-Ctarget-feature=-crt-static'

/**
 * Runs cargo, and gives the path of the library that it built.
 * @param {string} binary
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 * @returns {string}
 */
function compile (binary, args, env) {
  const flags = ['--package', binary, '--release', '--locked', '--message-format=json-render-diagnostics', ...args]
  // Cargo leaves out link-time optimisation if it also builds the rlib, which only the Criterion benchmarks need.
  const cargo = spawnSync('cargo', ['rustc', '--lib', '--crate-type=cdylib', ...flags], {
    cwd: root, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], maxBuffer: Infinity,
  })
  if (cargo.error) throw new Error(`cargo could not be run (${cargo.error.message}). Install Rust 1.88 or later.`)
  if (cargo.status !== 0) throw new Error('cargo failed; its messages are above.')

  const files = cargo.stdout.trim().split('\n').flatMap((line) => JSON.parse(line).filenames ?? [])
  return files.filter((file) => /\.(so|dylib)$/.test(file)).at(-1)
}

function build () {
  const reason = unsupportedRuntime()
  if (reason) return console.error(`loopscope: nothing to build: ${reason}.`)
  // Only here, since scripts/release/build.js runs without node_modules.
  require('./build-page').buildPage()
  const musl = { ...process.env, RUSTFLAGS: `${process.env.RUSTFLAGS ?? ''} ${SHARED_LIBC}` }
  for (const binary of BINARIES) {
    const addon = path.join(root, `${binary}.${platformName()}.node`)
    const library = compile(binary, [], platformName().endsWith('-musl') ? musl : process.env)
    // Renamed into place, since overwriting a library crashes every process that has it loaded.
    fs.copyFileSync(library, `${addon}.${process.pid}`)
    fs.renameSync(`${addon}.${process.pid}`, addon)
  }
}

/**
 * Runs a script's work, and reports a failure without a stack trace.
 * @param {() => void} work
 */
function runScript (work) {
  try {
    work()
  } catch (error) {
    console.error(`loopscope: ${/** @type {Error} */ (error).message}`)
    process.exitCode = 1
  }
}

if (require.main === module) runScript(build)

module.exports = { BINARIES, SHARED_LIBC, root, compile, runScript }
