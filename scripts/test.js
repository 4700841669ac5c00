'use strict'

// Runs JavaScript tests with this Node, one file at a time: they plant faults and time them, and
// would disturb each other. Node 18's runner cannot be told that.
//
//   node scripts/test.js [FILE | FOLDER]... [--except FILE | FOLDER]... [--retry] [--file-timeout SECONDS]
//
// A machine that withholds the CPU turns a planted fault into another one. So with --retry, a file that fails has a
// second run after all the others, and its first failure is still shown. Harm can come and go as well, so there is no
// second run after a crash, a hang or a timeout, nor for any file in test/survival.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { parseArgs } = require('node:util')

const root = path.join(__dirname, '..')
// With CI=true everything must run. The release workflow says otherwise for systems that lack /proc.
const skipsFail = process.env.CI === 'true' && process.env.ALLOW_SKIPS !== 'true'

const CRASH = /SIG(SEGV|ABRT|BUS|ILL|TRAP)|panicked|Invalid (read|write)/
/** As test/support, node:test, child_process and the browsers' drivers word it. */
const HANG = /^HUNG: |SIGKILL|testTimeoutFailure|timed out|resolution is still pending|ETIMEDOUT|TimeoutError/m
const SURVIVAL = path.join(path.sep, 'test', 'survival', path.sep)

/** @type {(given: string) => string[]} */
function testFilesIn (given) {
  const target = [path.resolve(given), path.resolve(root, given)].find(fs.existsSync)
  if (!target) refuse(`${given} does not exist`)
  if (!fs.statSync(target).isDirectory()) return [target]
  const names = fs.readdirSync(target, { recursive: true, encoding: 'utf8' })
  return names.filter((name) => name.endsWith('.test.js')).sort().map((name) => path.join(target, name))
}

/**
 * @param {string} message
 * @returns {never}
 */
function refuse (message) {
  console.error(message)
  process.exit(2)
}

/** @type {(file: string, mayRetry: boolean) => { pass: number, fail: number, skipped: number } | 'again'} */
function runFile (file, mayRetry) {
  const began = Date.now()
  const { error, status, stdout, stderr } = spawnSync(process.execPath, ['--test-reporter=tap', file], {
    cwd: root, encoding: 'utf8', maxBuffer: Infinity, timeout: Number(values['file-timeout']) * 1000,
  })
  const count = (/** @type {string} */ outcome) => Number(stdout.match(new RegExp(`^# ${outcome} (\\d+)$`, 'm'))?.[1] ?? 0)
  // The runner's own totals leave out a suite that was skipped whole.
  const skips = [...stdout.matchAll(/^\s*ok \d+ - (.*) # SKIP ?(.*)$/gm)]
  const broke = error !== undefined || status !== 0 || count('tests') + skips.length === 0
  const fail = Math.max(count('fail'), Number(broke)) + (skipsFail ? skips.length : 0)

  const seconds = ((Date.now() - began) / 1000).toFixed(1)
  const failures = broke ? stdout.match(/^( *)not ok [^]*?^\1 {2}\.\.\.$/gm)?.join('\n') ?? stdout : ''
  const evidence = `${failures.replace(/^ *not ok .*$/gm, '')}\n${stderr}`
  const mayBeHarm = error !== undefined || status === null || file.includes(SURVIVAL) || CRASH.test(evidence) || HANG.test(evidence)
  const willRetry = broke && mayRetry && !mayBeHarm
  console.log(`${willRetry ? 'AGAIN' : fail > 0 ? 'FAIL' : 'ok  '} ${path.relative(root, file)}: ${count('pass')} passed in ${seconds} s`)
  for (const [, name, reason] of skips) console.log(`     skipped${skipsFail ? ' in CI' : ''} "${name}": ${reason}`)
  if (broke) console.log(failures, stderr, error?.message ?? '')
  return willRetry ? 'again' : { pass: count('pass'), fail, skipped: skips.length }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    except: { type: 'string', multiple: true },
    retry: { type: 'boolean' },
    'file-timeout': { type: 'string', default: '1200' },
  },
})
const files = new Set((positionals.length > 0 ? positionals : [path.join(root, 'test')]).flatMap(testFilesIn))
for (const file of values.except?.flatMap(testFilesIn) ?? []) files.delete(file)
if (files.size === 0) refuse('no test files were found')

console.log(`Node ${process.version}, libuv ${process.versions.uv}`)
const results = [...files]
  .map((file) => ({ file, first: runFile(file, values.retry === true) }))
  .map(({ file, first }) => first === 'again' ? runFile(file, false) : first)
  .filter((result) => result !== 'again')
const total = (/** @type {keyof results[0]} */ outcome) => results.reduce((sum, result) => sum + result[outcome], 0)
console.log(`${total('pass')} passed, ${total('fail')} failed, ${total('skipped')} skipped`)
process.exitCode = total('fail') > 0 ? 1 : 0
