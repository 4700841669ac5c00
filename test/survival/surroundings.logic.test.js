'use strict'

// Unusual ways to start a program.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { ROOT, NODE_MAJOR, cleanEnv, project, run, startNode } = require('../support/child')
const { BIN, cli } = require('../support/cli')

// Node 18 cannot require any file while it builds one.
if (NODE_MAJOR >= 20) test('a startup snapshot can be built, and the status in it is unsupported', async () => {
  const cwd = project({ 'app.js': `console.log(require('module').createRequire('/x')(${JSON.stringify(ROOT)}).metrics().status)` })
  const { code, stdout, stderr } = await startNode(['--snapshot-blob', 'app.blob', '--build-snapshot', 'app.js'], { cwd }).ended
  assert.deepEqual([code, stdout], [0, 'unsupported\n'], stderr)
  assert.match(stderr, /startup snapshot/)
})

describe('measure()', { concurrency: true }, () => {
  for (const input of NODE_MAJOR >= 20 ? ['sinon', 'node:test'] : ['sinon']) {
    test(`works under ${input}'s fake timers, installed first`, async () => {
      const { result, metrics } = await run(({ spin }, fakes) => {
        if (fakes === 'sinon') require('@sinonjs/fake-timers').install({ toFake: ['setImmediate', 'clearImmediate', 'setTimeout', 'clearTimeout', 'Date'] })
        else require('node:test').mock.timers.enable()
        return require('loopscope').measure(() => spin(80))
      }, { input, load: false })
      assert.equal(metrics.status, 'running')
      assert.ok(metrics.busy.maxMs >= result * 0.98, `${metrics.busy.maxMs} ms of ${result} ms`)
    })
  }

  test('says so if it gave up waiting', async () => {
    const metrics = await run(async ({ loopscope }) => {
      const { native } = require(require.resolve('loopscope').replace('index.js', 'lib/monitor/instance')).internal
      native.refresh = () => false
      return (await loopscope.measure(() => {})).metrics
    })
    assert.equal(metrics.status, 'degraded')
    assert.match(metrics.reason, /gave up waiting/)
  })
})

if (NODE_MAJOR >= 20) describe('run, under the permission model', { concurrency: true }, () => {
  const flag = NODE_MAJOR < 22 ? '--experimental-permission' : '--permission'
  const app = `console.log(process.permission?.has('fs.write'), process.permission?.has('fs.read', '/etc'), process.argv.length)
    setTimeout(() => {}, 50)`

  for (const place of ['the command line', 'NODE_OPTIONS']) {
    test(`with the flags in ${place}, watches the program and says what it allowed`, async () => {
      const cwd = project({ 'app.js': app })
      const flags = [flag, `--allow-fs-read=${cwd}/*`]
      const node = place === 'NODE_OPTIONS' ? ['env', `NODE_OPTIONS=${flags.join(' ')}`, process.execPath] : [process.execPath, ...flags]
      const { code, stdout, stderr } = await cli(['run', '--', ...node, 'app.js'], { cwd })
      assert.deepEqual([code, stdout], [0, 'false false 2\n'], stderr)
      assert.match(stderr, /this run adds --allow-addons .*^Recorded /ms)
    })
  }

  test('with the flags exported, runs if they allow it to, and otherwise says what to do', async () => {
    const runWith = (flags) => cli(['run', '--', process.execPath, '-e', 'setTimeout(() => {}, 50)'], {
      env: { NODE_OPTIONS: `${flag} --allow-fs-read=* ${flags}` },
    })
    const [allowed, refused] = await Promise.all([runWith('--allow-fs-write=* --allow-child-process --allow-addons'), runWith('')])
    assert.match(allowed.stderr, /^Recorded /m)
    assert.match(refused.stderr, /Give the flags to the program alone/)
  })

  test("leaves the script's own arguments alone", async () => {
    const { stdout } = await cli(['run', '--', process.execPath, 'app.js', flag], { cwd: project({ 'app.js': app }) })
    assert.equal(stdout, 'undefined undefined 3\n')
  })
})

test('relative paths work, and stay put, in a directory whose name is not UTF-8', { skip: process.platform !== 'linux' }, () => {
  const parent = project({
    'app.js': `const loopscope = require('loopscope')
      loopscope.start({ baseline: 'first/', record: 'own.ndjson', hangOutput: 'hangs', hangAfterMs: 20 })
      process.chdir('/')
      loopscope.start({ alerts: [{ name: 'lag', metric: 'lag.maxMs', above: { baseline: 2 } }] })
      setTimeout(() => { for (const end = Date.now() + 400; Date.now() < end;); setTimeout(() => {}, 100) }, 20)`,
  })
  const script = `d=$(printf 'd\\377'); mkdir "$d" && cd "$d" &&
    "$0" "$1" run --record first/ -- "$0" -e 'process.chdir("/"); setTimeout(() => {}, 50)' && "$0" "$2" && ls`
  const args = ['-c', script, process.execPath, BIN, path.join(parent, 'app.js')]
  const { stdout, stderr } = spawnSync('/bin/sh', args, { cwd: parent, env: cleanEnv(), encoding: 'utf8' })
  assert.equal(stdout, 'first\nhangs\nown.ndjson\n', stderr)
  assert.match(stderr, /^Recorded /m)
  assert.equal(fs.readdirSync(parent).length, 3)
})
