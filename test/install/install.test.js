'use strict'

const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { ROOT, tempDir, cleanEnv, run } = require('../support/child')
const { QUIET, covers, onlyStall } = require('../support/expect')
const { isWholePackage } = require('../support/installed')
const { needs } = require('../support/other-programs')

/** For the build from git. The tarball has the optimised binary. */
const QUICK_BUILD = {
  CARGO_TARGET_DIR: path.join(ROOT, 'target', 'quick'),
  CARGO_PROFILE_RELEASE_OPT_LEVEL: '0',
  CARGO_PROFILE_RELEASE_LTO: 'off',
  CARGO_PROFILE_RELEASE_CODEGEN_UNITS: '16',
}

function npm(cwd, ...args) {
  // Under `npm test`, these variables would point the inner npm back at this checkout.
  const outer = /^(npm_package_|npm_lifecycle_|npm_config_local_prefix$|INIT_CWD$)/
  const env = Object.fromEntries(Object.entries(cleanEnv()).filter(([name]) => !outer.test(name)))
  if (args[0] === 'install') Object.assign(env, QUICK_BUILD)
  execFileSync('npm', [...args, '--no-audit', '--no-fund'], { cwd, env, stdio: 'pipe', timeout: 900_000 })
}

let tarball
function pack() {
  if (!tarball) {
    const dir = tempDir()
    npm(ROOT, 'pack', '--pack-destination', dir)
    tarball = path.join(dir, fs.readdirSync(dir)[0])
  }
  return tarball
}

async function installsAndMeasures(...args) {
  const dir = tempDir()
  fs.writeFileSync(path.join(dir, 'package.json'), '{ "private": true }')
  npm(dir, 'install', ...args)
  const packageDir = path.join(dir, 'node_modules', 'loopscope')
  const { result: blockMs, metrics, entry } = await run(async ({ loopscope, inPhase, spin }) => {
    const measured = await loopscope.measure(() => inPhase('timers', () => spin(150)))
    return { ...measured, entry: require.resolve('loopscope') }
  }, { packageDir, options: QUIET, env: { NODE_PATH: '' } })
  assert.equal(entry, path.join(packageDir, 'index.js'))
  assert.equal(metrics.status, 'running', metrics.reason)
  covers(onlyStall(metrics).durationMs, blockMs, 'the stall')
  isWholePackage(packageDir)
  assert.deepEqual(fs.readdirSync(path.dirname(packageDir)).filter((name) => !name.startsWith('.')), ['loopscope'])
}

test('installed from the tarball, it measures', () => installsAndMeasures(pack()))

test('installed from the tarball with --ignore-scripts, it measures', () => {
  return installsAndMeasures(pack(), '--ignore-scripts')
})

const skip = fs.existsSync(path.join(ROOT, '.git'))
  ? needs('git', 'apt install git').skip
  : 'this is not a git checkout: run it in a `git clone`'
test('installed from the last commit by git URL, it builds and measures', { skip }, () => {
  return installsAndMeasures(`git+${pathToFileURL(ROOT)}`)
})
