'use strict'

// As users run it: the example of the order page in Node's runner, and a suite in Jest, which has its own realm.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { project, startNode } = require('../support/child')

const PAGE = fs.readFileSync(require.resolve('../../docs/order.md'), 'utf8')
const [, EXAMPLE, MESSAGE] = PAGE.match(/```js\n([^]*?)```\s+```\n(.*)\n```/)

const login = (body) => `const { promisify } = require('node:util')
const get = promisify(require('./directory').get)
const parts = ['profile', 'groups', 'devices']
module.exports = async (user) => {
  ${body}
}`
const FAITHFUL = login('await Promise.all(parts.map((part) => get(user, part)))')
const SERIAL = login('for (const part of parts) await get(user, part)')
const FILES = {
  'directory.js': 'exports.get = (user, part, callback) => { setTimeout(callback, part.length) }',
  'old-login.js': `const async = require('async')
const directory = require('./directory')
const parts = ['profile', 'groups', 'devices']
module.exports = (user) => async.each(parts, (part, done) => directory.get(user, part, done))`,
}

test("the page's example passes a faithful port, and fails a serial one in the page's words", async () => {
  const runWith = (port) => startNode(['login.test.js'], { cwd: project({ ...FILES, 'login.js': port, 'login.test.js': EXAMPLE }) }).ended
  assert.equal((await runWith(FAITHFUL)).code, 0)
  const { code, stdout } = await runWith(SERIAL)
  assert.equal(code, 1)
  assert.ok(stdout.includes(MESSAGE), stdout)
})

const JEST_SUITE = `const { trace, differences } = require('loopscope/order')
const directory = require('./directory')

async function traceOf(file, advance) {
  const tracing = trace(() => require(file)('ada'), { watch: { directory } })
  await advance()
  return (await tracing).trace
}

test.each(['real', 'fake'])('with %s timers', async (timers) => {
  if (timers === 'fake') jest.useFakeTimers()
  else jest.useRealTimers()
  const advance = () => timers === 'fake' && jest.runAllTimersAsync()
  const before = await traceOf('./old-login', advance)
  expect(differences(before, await traceOf('./faithful', advance))).toEqual([])
  expect(differences(before, await traceOf('./login', advance))).toEqual([{ kind: 'serialized', message: ${JSON.stringify(MESSAGE)} }])
})

test('with mock functions', async () => {
  const db = { get: jest.fn().mockResolvedValue(1), put: jest.fn().mockRejectedValue(new Error('no')) }
  const { trace: { calls } } = await trace(() => db.get('key').then(() => db.put()).catch(() => {}), { watch: { db } })
  expect(calls.map(({ name, ended }) => [name, ended.by, ended.failed])).toEqual([['db.get', 'promise', false], ['db.put', 'promise', true]])
  expect(db.get.mock.calls).toEqual([['key']])
})`

for (const enableGlobally of [false, true]) {
  test(`Jest, with timers that are ${enableGlobally ? 'fake' : 'real'} when it loads`, async () => {
    const config = JSON.stringify({ fakeTimers: { enableGlobally }, transform: {}, cacheDirectory: '<rootDir>/cache', watchman: false })
    const cwd = project({ ...FILES, 'faithful.js': FAITHFUL, 'login.js': SERIAL, 'login.test.js': JEST_SUITE, 'jest.config.json': config })
    const app = startNode([require.resolve('jest/bin/jest'), '--json', '--detectOpenHandles'], { cwd, timeoutMs: 90_000 })
    await app.result()
    const { numPassedTests, openHandles } = JSON.parse(app.stdout)
    assert.deepEqual([numPassedTests, openHandles], [3, []])
  })
}
