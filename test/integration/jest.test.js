'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { project, startNode } = require('../support/child')

const JEST = require.resolve('jest/bin/jest')
const SUITE = fs.readFileSync(require.resolve('../fixtures/survival/jest-suite'), 'utf8')
const FILES = ['a', 'b', 'c', 'd'].map((name) => `${name}.test.js`)
const CONFIG = {
  fakeTimers: { enableGlobally: true }, transform: {}, cacheDirectory: '<rootDir>/cache', watchman: false,
}

const modes = {
  'in band': { flags: ['--runInBand', '--detectOpenHandles'], mostMonitors: 1 },
  'in worker processes': { flags: ['--maxWorkers=2'], mostMonitors: 1 },
  'in worker threads': { flags: ['--maxWorkers=2', '--workerThreads'], mostMonitors: 2 },
}
for (const [mode, { flags, mostMonitors }] of Object.entries(modes)) {
  test(`Jest with fake timers passes several files that use it ${mode}, and exits by itself`, async () => {
    const suites = Object.fromEntries(FILES.map((name) => [name, SUITE]))
    const cwd = project({ ...suites, 'jest.config.json': JSON.stringify(CONFIG) })
    const env = { MOST_MONITORS: mostMonitors }
    const app = startNode([JEST, '--json', ...flags], { cwd, env, timeoutMs: 90_000 })
    await app.result()
    const { numPassedTests, openHandles } = JSON.parse(app.stdout)
    assert.equal(numPassedTests, FILES.length * SUITE.match(/^test\(/gm).length)
    assert.deepEqual(openHandles, [])
    assert.doesNotMatch(app.stderr, /Warning|did not exit|failed to exit|torn down/)
  })
}

test('a logger works when it is first given after the test file that made the monitor has ended', async () => {
  const suite = `test('logs', async () => {
    const loopscope = require('loopscope')
    const fs = require('node:fs')
    if (!fs.existsSync('made')) return fs.writeFileSync('made', '')
    loopscope.stop()
    const alive = setInterval(() => {}, 1000)
    await new Promise((logger) => loopscope.start({ logger, logIntervalMs: 10 })).finally(() => clearInterval(alive))
    loopscope.stop()
  })`
  const cwd = project({ 'a.test.js': suite, 'b.test.js': suite, 'jest.config.json': JSON.stringify({ ...CONFIG, fakeTimers: {} }) })
  const app = startNode([JEST, '--json', '--runInBand'], { cwd, timeoutMs: 90_000 })
  await app.result()
  assert.equal(JSON.parse(app.stdout).numPassedTests, 2)
  assert.doesNotMatch(app.stderr, /Warning|torn down/)
})
