'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT, startNode, tempDir } = require('../support/child')

const cwd = tempDir()
fs.mkdirSync(path.join(cwd, 'all', 'deep'), { recursive: true })
for (const [name, call] of Object.entries({
  'all/passes.test.js': "test('passes', () => {})",
  'all/deep/skips.test.js': "describe('a suite', { skip: 'install it' }, () => {})",
  'fails.test.js': "test('fails', () => { throw new Error('planted') })",
  'flaky.test.js': "test('flaky', () => { if (require('node:fs').mkdirSync(`${__filename}.ran`, { recursive: true })) throw new Error('first') })",
  'crashes.test.js': "test('crashes', () => { throw new Error('the process ended with SIGSEGV') })",
})) fs.writeFileSync(path.join(cwd, name), `require('node:test').${call}`)

for (const [what, args, CI, code, output] of [
  ['a skipped suite in a subfolder is named, and passes', ['all'], '', 0, /"a suite": install it[^]*1 passed, 0 failed/],
  ['a skip fails in CI', ['all'], 'true', 1, /1 passed, 1 failed, 1 skipped/],
  ['--except leaves a folder out', ['all', '--except', 'all/deep'], 'true', 0, /1 passed, 0 failed, 0 skipped/],
  ['a single file runs, and its failure is shown', ['fails.test.js'], '', 1, /planted[^]*0 passed, 1 failed/],
  ['--retry shows a first failure, and passes', ['flaky.test.js', '--retry'], '', 0, /^AGAIN [^]*first[^]*1 passed, 0 failed/m],
  ['--retry fails a second failure', ['fails.test.js', '--retry'], '', 1, /^AGAIN [^]*^FAIL /m],
  ['--retry gives a crash no second run', ['crashes.test.js', '--retry'], '', 1, /^Node .*\nFAIL /],
  ['a missing path is named', ['nowhere'], '', 2, /nowhere does not exist/],
]) {
  test(`scripts/test.js: ${what}`, async () => {
    const app = await startNode([path.join(ROOT, 'scripts', 'test.js'), ...args], { cwd, env: { CI, ALLOW_SKIPS: '' } }).ended
    assert.match(app.stdout + app.stderr, output)
    assert.equal(app.code, code)
  })
}
