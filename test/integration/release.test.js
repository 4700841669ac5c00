'use strict'

// Builds and stages a release for Linux x64, and installs it as a user without a compiler would.

const assert = require('node:assert/strict')
const { execFileSync, spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { before, describe, test } = require('node:test')
const { platformName } = require('../../lib/native/platform')
const { checkBinary } = require('../../scripts/release/check')
const { PLATFORMS } = require('../../scripts/release/platforms')
const { ROOT, KIT, tempDir, cleanEnv, launch, run } = require('../support/child')
const { QUIET, covers, inStack, onlyStall } = require('../support/expect')
const { isWholePackage } = require('../support/installed')
const { needs } = require('../support/other-programs')

const PLATFORM = 'linux-x64-gnu'
const SCRIPTS = path.join(ROOT, 'scripts', 'release')
const TOOLS = path.join(ROOT, '.cache', 'release-tools')
const OLD_GLIBC = path.join(TOOLS, 'x86_64-conda-linux-gnu', 'sysroot', 'lib64')
// conda-forge's Node brings its own C++ library. The system's would need the system's glibc.
const PORTABLE_NODE = path.join(ROOT, '.cache', 'node-22', 'bin', 'node')

const dist = tempDir()
const binary = path.join(dist, `loopscope.${PLATFORM}.node`)

function whyNot() {
  if (platformName() !== PLATFORM) return `this is not ${PLATFORM}`
  return needs(PORTABLE_NODE).skip ||
    needs(path.join(TOOLS, 'bin', 'actionlint'), '.ci/install-release-tools').skip
}

const output = (program, args, options) => execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', ...options })
const script = (name, ...args) => [path.join(SCRIPTS, name), ...args]
const manifestIn = (dir) => JSON.parse(fs.readFileSync(path.join(dir, 'package.json'), 'utf8'))

/** npm on a machine that has Node and nothing else: no compiler, no shell, no network, an empty cache. */
function bareNpm(cwd, ...args) {
  const home = tempDir()
  fs.symlinkSync(process.execPath, path.join(home, 'node'))
  const npm = output('which', ['npm']).trim()
  return output(npm, [...args, '--ignore-scripts', '--offline'], { cwd, env: { HOME: home, PATH: home } })
}

/** Packs the staged packages, and installs the tarballs in a new project. */
function install(...names) {
  const dir = tempDir()
  fs.writeFileSync(path.join(dir, 'package.json'), '{ "private": true }')
  const tarballs = bareNpm(dir, 'pack', ...names.map((name) => path.join(dist, name)))
  bareNpm(dir, 'install', ...tarballs.trim().split('\n'))
  return path.join(dir, 'node_modules', 'loopscope')
}

function plantBlock({ loopscope, inPhase, spin }) {
  return loopscope.measure(() => inPhase('timers', function planted() { return spin(300) }))
}

function sawBlock({ result: blockMs, metrics }) {
  assert.equal(metrics.status, 'running', metrics.reason)
  const stall = onlyStall(metrics)
  covers(stall.durationMs, blockMs, 'the stall')
  assert.equal(stall.phase, 'timers')
  inStack(stall.stack, 'planted')
}

describe('the Linux x64 release', { skip: whyNot() }, () => {
  before(() => {
    output(process.execPath, script('build.js', PLATFORM, dist))
    output(process.execPath, script('stage.js', dist))
  })

  test('asks the loader for no glibc above 2.28, and for no library but glibc', () => {
    const headers = output('objdump', ['--private-headers', binary])
    const minors = [...headers.matchAll(/ GLIBC_(?:2\.(\d+))?/g)].map(([, minor]) => Number(minor))
    assert.ok(minors.length > 0 && minors.every((minor) => minor <= 28), headers)
    assert.doesNotMatch(headers, /RPATH|RUNPATH|NEEDED +(?! |lib(c|m|dl|pthread|rt)\.so|ld-linux)/)
  })

  test('stages a main package with no binary and no script, which names every platform', () => {
    const dir = path.join(dist, 'loopscope')
    const { version, scripts, optionalDependencies } = manifestIn(dir)
    assert.equal(scripts, undefined)
    assert.deepEqual(fs.readdirSync(dir, { recursive: true }).filter((name) => name.endsWith('.node')), [])
    const everyPlatform = Object.keys(PLATFORMS).map((name) => [`loopscope-${name}`, version])
    assert.deepEqual(Object.entries(optionalDependencies), everyPlatform)

    const { os, cpu, libc, license, ...platform } = manifestIn(path.join(dist, `loopscope-${PLATFORM}`))
    assert.deepEqual([os, cpu, libc, license, platform.version], [['linux'], ['x64'], ['glibc'], 'MIT', version])
  })

  test('installed without a compiler, it measures', async () => {
    const packageDir = install('loopscope', `loopscope-${PLATFORM}`)
    assert.ok(fs.existsSync(path.join(`${packageDir}-${PLATFORM}`, 'LICENSE')))
    isWholePackage(packageDir)
    sawBlock(await run(plantBlock, { packageDir, options: QUIET, env: { NODE_PATH: '' } }))
  })

  test('measures on glibc 2.28 itself', () => {
    const app = `
      const loopscope = require(${JSON.stringify(install('loopscope', `loopscope-${PLATFORM}`))})
      loopscope.start(${JSON.stringify(QUIET)})
      setTimeout(async () => {
        const measured = await (${plantBlock})({ loopscope, ...require(${JSON.stringify(KIT)}) })
        console.log(JSON.stringify({ ...measured, glibc: process.report.getReport().header.glibcVersionRuntime }))
      }, 50)`
    const args = ['--library-path', OLD_GLIBC, PORTABLE_NODE, '--eval', app]
    const measured = JSON.parse(output(path.join(OLD_GLIBC, 'ld-linux-x86-64.so.2'), args, { env: cleanEnv() }))
    assert.equal(measured.glibc, '2.28')
    sawBlock(measured)
  })

  test('without the platform package, it warns once and is unsupported', async () => {
    const app = launch(plantBlock, { packageDir: install('loopscope'), options: QUIET, env: { NODE_PATH: '' } })
    const { metrics } = await app.result()
    assert.equal(metrics.status, 'unsupported')
    assert.match(metrics.reason, /loopscope\.linux-x64-gnu\.node was not found.*optional dependencies/)
    assert.equal(app.stderr.split(metrics.reason).length - 1, 1, app.stderr)
  })

  const faults = [
    ['a libuv of its own', '2.28', 'int uv_run(void) { return 0; }', /defines libuv symbols: uv_run$/],
    ['a newer glibc', '2.30', 'int gettid(void); int id(void) { return gettid(); }', /newer than 2.28: gettid@/],
    ['a function that 2.28 lacks', '2.28', 'int gettid(void); int id(void) { return gettid(); }', /2.28 has: gettid$/],
  ]
  for (const [fault, glibc, source, message] of faults) {
    test(`the check refuses a binary with ${fault}`, () => {
      const cwd = tempDir()
      const usesLibuv = 'long uv_hrtime(void); long now(void) { return uv_hrtime(); }'
      fs.writeFileSync(path.join(cwd, 'bad.c'), `${usesLibuv} ${source}`)
      const flags = [`--target=x86_64-linux-gnu.${glibc}`, '-O2', '-shared', '-o', 'bad.node']
      output(path.join(SCRIPTS, 'zig-cc'), [...flags, 'bad.c'], { cwd })
      assert.throws(() => checkBinary(path.join(cwd, 'bad.node'), PLATFORM), message)
    })
  }

  test('the workflows pass actionlint', () => {
    const folder = path.join(ROOT, '.github', 'workflows')
    const args = [`-shellcheck=${path.join(TOOLS, 'bin', 'shellcheck')}`, ...fs.readdirSync(folder)]
    const { status, stdout, stderr } = spawnSync(path.join(TOOLS, 'bin', 'actionlint'), args, { cwd: folder })
    assert.equal(status, 0, `${stdout}${stderr}`)
  })
})

test('the release scripts name what is wrong with their input', () => {
  for (const [args, message] of [
    [script('build.js', 'win32-x64'), /name a platform: linux-x64-gnu, /],
    [script('stage.js', tempDir()), /holds no binary/],
  ]) {
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' })
    assert.equal(status, 1)
    assert.match(stderr, message)
  }
})
