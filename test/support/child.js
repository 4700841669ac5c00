'use strict'

// Runs test code in a real process, in a project of its own that depends on this checkout.

const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { EventEmitter, once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { USE_HOOKS } = require('./hooks')

const ROOT = path.resolve(__dirname, '..', '..')
const KIT = require.resolve('./kit')
const NODE_MAJOR = parseInt(process.versions.node)
const CRASH_SIGNALS = ['SIGSEGV', 'SIGABRT', 'SIGBUS', 'SIGILL', 'SIGTRAP']

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-')))
const running = new Set()
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL')
  fs.rmSync(scratch, { recursive: true, force: true })
})

/** An empty directory that is removed when the test file ends. */
function tempDir() {
  return fs.mkdtempSync(path.join(scratch, 'app-'))
}

/** A directory that holds `files` (name to text), where require('loopscope') finds `packageDir`. */
function project(files = {}, packageDir = ROOT) {
  const dir = tempDir()
  fs.mkdirSync(path.join(dir, 'node_modules'))
  fs.symlinkSync(packageDir, path.join(dir, 'node_modules', 'loopscope'))
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(dir, name), text)
  return dir
}

/** This process's environment, less what would change the behaviour under test. */
function cleanEnv() {
  const inherited = Object.entries(process.env)
  return Object.fromEntries(inherited.filter(([name]) => !/^(LOOPSCOPE|NODE_OPTIONS|NODE_TEST)/.test(name)))
}

/** Tells scripts/test.js not to give this file a second run, whichever assertion then fails. */
function reportHang(what) {
  console.error(`HUNG: ${what}`)
}

/**
 * Starts node with `args`. The result gathers `stdout`, `stderr` and `reports` as they come;
 * `until(condition)` waits on them, and `ended` resolves to it once `code` and `signal` are set.
 * With `hooks: true` it loads the binary with test hooks. `program` takes the place of this Node.
 */
function startNode(args, { cwd, env, hooks, program = process.execPath, timeoutMs = 30_000 } = {}) {
  const child = spawn(program, hooks ? [...USE_HOOKS, ...args] : args, {
    cwd,
    env: { ...cleanEnv(), NODE_PATH: path.join(ROOT, 'node_modules'), ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  })
  const limit = setTimeout(() => {
    reportHang(`${program} ${args.join(' ')} was still running after ${timeoutMs} ms`)
    child.kill('SIGKILL')
  }, timeoutMs)
  child.once('error', () => clearTimeout(limit)).once('exit', (code, signal) => {
    clearTimeout(limit)
    // scripts/test.js must learn of a crash, whichever assertion then fails.
    if (CRASH_SIGNALS.includes(signal)) console.error(`a child ended with ${signal}`)
  })
  running.add(child)
  const changes = new EventEmitter()
  const app = { child, cwd, stdout: '', stderr: '', reports: [] }
  const gather = (stream, add) => stream.setEncoding('utf8').on('data', (text) => {
    add(text)
    changes.emit('change')
  })
  let unfinished = ''
  gather(child.stdout, (text) => (app.stdout += text))
  gather(child.stderr, (text) => (app.stderr += text))
  gather(child.stdio[3], (text) => {
    const lines = (unfinished + text).split('\n')
    unfinished = lines.pop()
    app.reports.push(...lines.map((line) => JSON.parse(line).value))
  })
  app.ended = once(child, 'close').then(([code, signal]) => {
    running.delete(child)
    changes.emit('change')
    return Object.assign(app, { code, signal })
  })
  app.until = async (condition) => {
    while (!condition()) {
      assert.ok(running.has(child), `the process ended before ${condition}\n${app.stderr}`)
      await once(changes, 'change')
    }
  }
  /** Waits for a clean exit, and gives the last report. */
  app.result = async () => {
    await app.ended
    assert.equal(app.signal ?? app.code, 0, `the process ended with ${app.signal ?? app.code}\n${app.stderr}`)
    return app.reports.at(-1)
  }
  return app
}

/**
 * Starts `main({ loopscope, ...kit }, input)` in a new process, and reports what it returns. Only its
 * text gets there, so it cannot use the test's variables: pass them as `input`.
 *
 * By default loopscope is loaded, `options` go to start(), and main is called once the loop is running.
 * `load: false` leaves loading to main; `topLevel: true` calls it before the loop's first iteration.
 */
function launch(main, settings = {}) {
  const { input, options, load = true, topLevel = false, execArgv = [], files, packageDir } = settings
  const script = `'use strict'
const kit = { ...require(${JSON.stringify(KIT)}) }
${load ? "kit.loopscope = require('loopscope')" : ''}
${options ? `kit.loopscope.start(${JSON.stringify(options)})` : ''}
const main = ${main}
const begin = async () => {
  const result = await main(kit, ${JSON.stringify(input)})
  if (result !== undefined) kit.report(result)
}
${topLevel ? 'begin()' : 'setTimeout(() => setImmediate(begin), 5)'}
`
  const cwd = project({ ...files, 'app.js': script }, packageDir)
  return startNode([...execArgv, 'app.js'], { ...settings, cwd })
}

/** Like launch(), but waits for a clean exit and gives what main returned. */
async function run(main, settings) {
  const app = launch(main, settings)
  const result = await app.result()
  assert.notEqual(result, undefined, `the process ended without a result\n${app.stderr}`)
  return result
}

module.exports = { ROOT, KIT, NODE_MAJOR, tempDir, project, cleanEnv, reportHang, startNode, launch, run }
