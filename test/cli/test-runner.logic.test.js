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

const CHILD = `require(${JSON.stringify(require.resolve('../support/child'))})`
/** Each fails in its first run alone, so a second would pass. */
const HARMS = {
  'a child that was killed for hanging': ['hung-child', `
    const app = await ${CHILD}.startNode(['-e', 'for (;;);'], { timeoutMs: 200 }).ended
    if (app.code !== 0) throw new Error('another code')`],
  'a child that crashed': ['crashed-child', `
    const app = await ${CHILD}.startNode(['-e', 'process.kill(process.pid, "SIG" + "ABRT")']).ended
    if (app.code !== 0) throw new Error('another code')`],
  "another program's timeout": ['hung-program', "require('node:child_process').execFileSync('sleep', ['9'], { timeout: 50 })"],
  "a test's timeout": ['slow-test', "await t.test('slow', { timeout: 20 }, () => new Promise((resolve) => setTimeout(resolve, 300)))"],
  'a test that never ends': ['pending', 'await new Promise(() => {})', '--file-timeout=3'],
  "a file's timeout": ['slow-file', `
    process.on('SIGTERM', () => process.exit(1))
    await new Promise((resolve) => setTimeout(resolve, 30_000))`, '--file-timeout=3'],
  'anything in test/survival': ['test/survival/flaky', "throw new Error('first')"],
}
fs.mkdirSync(path.join(cwd, 'test', 'survival'), { recursive: true })
for (const [name, body] of Object.values(HARMS)) {
  fs.writeFileSync(path.join(cwd, `${name}.test.js`), `require('node:test').test('once', async (t) => {
    if (!require('node:fs').mkdirSync(__filename + '.ran', { recursive: true })) return
    ${body}
  })`)
}

for (const [what, args, CI, code, output] of [
  ['a skipped suite in a subfolder is named, and passes', ['all'], '', 0, /"a suite": install it[^]*1 passed, 0 failed/],
  ['a skip fails in CI', ['all'], 'true', 1, /1 passed, 1 failed, 1 skipped/],
  ['--except leaves a folder out', ['all', '--except', 'all/deep'], 'true', 0, /1 passed, 0 failed, 0 skipped/],
  ['a single file runs, and its failure is shown', ['fails.test.js'], '', 1, /planted[^]*0 passed, 1 failed/],
  ['--retry shows a first failure, and passes', ['flaky.test.js', '--retry'], '', 0, /^AGAIN [^]*first[^]*1 passed, 0 failed/m],
  ['--retry fails a second failure', ['fails.test.js', '--retry'], '', 1, /^AGAIN [^]*^FAIL /m],
  ['--retry gives a crash no second run', ['crashes.test.js', '--retry'], '', 1, /^Node .*\nFAIL /],
  ...Object.entries(HARMS).map(([harm, [name, , ...flags]]) => {
    return [`--retry gives ${harm} no second run`, [`${name}.test.js`, '--retry', ...flags], '', 1, /^Node .*\nFAIL /]
  }),
  ['a missing path is named', ['nowhere'], '', 2, /nowhere does not exist/],
]) {
  test(`scripts/test.js: ${what}`, async () => {
    const app = await startNode([path.join(ROOT, 'scripts', 'test.js'), ...args], { cwd, env: { CI, ALLOW_SKIPS: '' } }).ended
    assert.match(app.stdout + app.stderr, output)
    assert.equal(app.code, code)
  })
}

test('scripts/test.js: logic files overlap, other files and second runs do not, and kinds never mix', async () => {
  const folder = tempDir()
  const log = path.join(folder, 'log')
  function body(log, name) {
    const fs = require('node:fs')
    const seen = (line) => fs.readFileSync(log, 'utf8').split('\n').filter((each) => each === line).length
    require('node:test').test(name, async () => {
      fs.appendFileSync(log, `+${name}\n`)
      const isFirst = seen(`-${name}`) === 0
      do await new Promise((resolve) => setTimeout(resolve, 100)); while (name === 'logic' && seen('+logic') < 2)
      fs.appendFileSync(log, `-${name}\n`)
      if (name === 'sleepy' && isFirst) throw new Error('first')
    })
  }
  for (const [file, name] of Object.entries({ a: 'other', 'b.logic': 'logic', 'c.sleepy': 'sleepy', 'd.logic': 'logic', e: 'other' })) {
    fs.writeFileSync(path.join(folder, `${file}.test.js`), `(${body})(${JSON.stringify(log)}, '${name}')`)
  }
  await startNode([path.join(ROOT, 'scripts', 'test.js'), folder, '--retry']).result()
  const order = fs.readFileSync(log, 'utf8').trim().replaceAll('\n', ' ')
  assert.equal(order, '+logic +logic -logic -logic +sleepy -sleepy +other -other +other -other +sleepy -sleepy')
})
