'use strict'

const assert = require('node:assert/strict')
const { spawn, spawnSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { createInterface } = require('node:readline')
const { test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { cleanEnv, project, startNode, tempDir } = require('../support/child')
const { BIN, cli, copyOfPackage, refused, start } = require('../support/cli')

const NODE = process.execPath

/** Source text that blocks the loop in a function of this name. */
const blocking = (name) => `setTimeout(function ${name}() {
  for (const end = performance.now() + 250; performance.now() < end;);
  setTimeout(() => {}, 20)
}, 20)\n`

const runScript = (script, own = [], settings) => cli(['run', ...own, '--', NODE, '-e', script], settings)

test('watches an ES module, its worker and its child from an awkward path, and leaves nothing behind', async () => {
  const cwd = project({
    'my app.mjs': `import { fork } from 'node:child_process'
      import { Worker } from 'node:worker_threads'
      console.log(JSON.stringify([process.argv.slice(2), process.title]))
      new Worker('./worker.js')
      fork('./child.js')
      ${blocking('inMain')}`,
    'worker.js': blocking('inWorker'),
    'child.js': blocking('inChild'),
  })
  const env = { TMPDIR: tempDir(), NODE_OPTIONS: '--title=kept' }
  const args = [copyOfPackage({ withBinary: true }), 'run', '--', NODE, 'my app.mjs', '--help', '', '--', 'a b']
  const { code, stdout, stderr } = await startNode(args, { cwd, env }).ended
  assert.deepEqual([code, stdout], [0, '[["--help","","--","a b"],"kept"]\n'], stderr)
  assert.match(stderr, /^Recorded .* of \d threads/m)
  for (const blocker of [/inMain \(/, /inWorker \(worker\.js:/, /inChild \(child\.js:/]) assert.match(stderr, blocker)
  assert.deepEqual(fs.readdirSync(env.TMPDIR), [])
})

test('passes on stdin, stdout and the exit code', () => {
  const input = Buffer.from([0, 0x1b, 0xff, 10])
  const args = [BIN, 'run', '--', NODE, '-e', 'process.stdin.pipe(process.stdout); process.exitCode = 7']
  const { status, stdout } = spawnSync(NODE, args, { input, env: cleanEnv() })
  assert.deepEqual([status, stdout], [7, input])
})

for (const record of ['made/kept.ndjson', 'made/kept/']) {
  test(`--record ${record} keeps every run, and each report covers only its own`, async () => {
    const cwd = tempDir()
    const longer = `process.chdir('/'); ${blocking('first')}; setTimeout(() => {}, 1300)`
    const first = await runScript(longer, ['--record', record], { cwd })
    const second = await runScript(blocking('second'), ['--record', record], { cwd })
    assert.match(first.stderr, /of 1 thread in [2-9] intervals.*first \(/s)
    assert.match(second.stderr, /of 1 thread .*second \(/s)
    assert.doesNotMatch(second.stderr, /first \(/)
    assert.equal(readReport([path.join(cwd, record)]).runs, 2)
  })
}

test('a path that cannot be recorded to is refused before the program starts', async () => {
  refused(await runScript('console.log(1)', ['--record', `${__filename}/x`]), /cannot record to /)
})

test('a program that loads loopscope itself has one monitor', async () => {
  const script = `require('loopscope').start({ labels: { own: 'yes' } }); setTimeout(() => {}, 50)`
  assert.match((await runScript(script, [], { cwd: project() })).stderr, /of 1 thread .*own=yes/s)
})

test('says so when there is nothing to report', async () => {
  const [absent, notProgram, shell, noLoop] = await Promise.all([
    cli(['run', '--', path.join(tempDir(), 'absent')]),
    cli(['run', '--', tempDir()]),
    cli(['run', '--', '/bin/sh', '-c', 'exit 5']),
    runScript('process.exit(4)'),
  ])
  assert.deepEqual([absent.code, notProgram.code, shell.code, noLoop.code], [127, 126, 5, 4])
  assert.match(absent.stderr, /absent was not found/)
  assert.match(shell.stderr, /nothing was recorded/)
  assert.match(noLoop.stderr, /The event loop never ran/)
})

const PRINTS_SIGNALS = `
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2']) process.on(signal, () => {
  console.log(signal)
  if (signal === 'SIGTERM') process.exit(9)
})
setTimeout(process.exit, 20000)
console.log('ready')`

test('each signal reaches the program once, whether sent to loopscope or to the whole group as Ctrl-C is', async () => {
  const stdio = ['ignore', 'pipe', 'ignore']
  const child = spawn(NODE, [BIN, 'run', '--', NODE, '-e', PRINTS_SIGNALS], { detached: true, stdio, env: cleanEnv() })
  const closed = once(child, 'close')
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  const next = async () => (await lines.next()).value
  assert.equal(await next(), 'ready')
  // A doubled signal would show in place of the one that is sent after it.
  for (const [signal, target] of [
    ['SIGINT', -child.pid], ['SIGHUP', child.pid], ['SIGINT', child.pid], ['SIGQUIT', -child.pid],
    ['SIGUSR2', child.pid], ['SIGUSR1', child.pid], ['SIGTERM', child.pid],
  ]) {
    process.kill(target, signal)
    assert.equal(await next(), signal)
  }
  assert.deepEqual([await next(), await closed], [undefined, [9, null]])
})

test('dies of the signal that killed the program, after the report', async () => {
  const env = { TMPDIR: tempDir() }
  const script = `setTimeout(() => {}, 20000)
    setInterval(() => fs.statSync(process.env.LOOPSCOPE_RECORD).size > 0 && console.log('recorded'), 50).unref()`
  const app = start(['run', '--', NODE, '-e', script], { env })
  await app.until(() => app.stdout)
  app.child.kill('SIGTERM')
  assert.equal((await app.ended).signal, 'SIGTERM')
  assert.match(app.stderr, /^Lag /m)
  assert.deepEqual(fs.readdirSync(env.TMPDIR), [])

  assert.equal((await runScript('process.kill(process.pid, "SIGKILL")')).signal, 'SIGKILL')
  assert.equal((await cli(['run', '--', '/bin/sh', '-c', 'ulimit -c 0; kill -ABRT $$'])).code, 134)
})

test("under `npm start`, npm's own loop is left out", async () => {
  const cwd = project({ 'package.json': '{ "scripts": { "start": "node server.js" } }', 'server.js': blocking('serve') })
  const { code, stderr } = await cli(['run', '--record', 'run.ndjson', '--', 'npm', 'start'], { cwd })
  assert.equal(code, 0, stderr)
  const scripts = fs.readFileSync(path.join(cwd, 'run.ndjson'), 'utf8').trim().split('\n').map((line) => JSON.parse(line).origin.script)
  assert.deepEqual([...new Set(scripts)], ['server.js'])
})
