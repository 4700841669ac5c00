'use strict'

// Runs JavaScript tests with this Node.
//
//   node scripts/test.js [FILE | FOLDER]... [--except FILE | FOLDER]... [--retry] [--file-timeout SECONDS]
//
// A file's name says what it may run beside. Files of two kinds never run together.
//
//   *.logic.test.js    holds on a busy machine, so these run side by side and fill the machine
//   *.sleepy.test.js   times what it plants but mostly waits, so a few run at once and leave the machine calm
//   *.test.js          any other, which has the machine to itself
//
// A machine that withholds the CPU turns a planted fault into another one. So with --retry, a file that fails has a
// second run, alone and last, and its first failure is still shown. Harm can come and go as well, so there is no
// second run after a crash, a hang or a timeout, nor for any file in test/survival.

const { execFile } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { parseArgs } = require('node:util')

const root = path.join(__dirname, '..')
// With CI=true everything must run. The release workflow says otherwise for systems that lack /proc.
const skipsFail = process.env.CI === 'true' && process.env.ALLOW_SKIPS !== 'true'

const CRASH = /SIG(SEGV|ABRT|BUS|ILL|TRAP)|panicked|Invalid (read|write)/
/** As test/support, node:test, child_process and the browsers' drivers word it. */
const HANG = /^HUNG: |SIGKILL|testTimeoutFailure|timed out|resolution is still pending|ETIMEDOUT|TimeoutError/m
const SURVIVAL = path.join(path.sep, 'test', 'survival', path.sep)

/** How many files of each kind run at once. */
const AT_ONCE = { logic: os.availableParallelism() + 1, sleepy: os.availableParallelism(), other: 1 }

/** @param {string} file */
const kindOf = (file) => /\.(logic|sleepy)\.test\.js$/.exec(file)?.[1] ?? 'other'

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

/** @type {(file: string) => Promise<{ status: number | null, timedOut: boolean, stdout: string, stderr: string }>} */
function execute (file) {
  const options = { cwd: root, maxBuffer: Infinity, timeout: Number(values['file-timeout']) * 1000 }
  return new Promise((resolve) => {
    const child = execFile(process.execPath, ['--test-reporter=tap', file], options, (_, stdout, stderr) => {
      resolve({ status: child.exitCode, timedOut: child.killed, stdout, stderr })
    })
    child.stdin?.end()
  })
}

const totals = { pass: 0, fail: 0, skipped: 0 }
/** @type {string[]} */
const secondRuns = []

/** @type {(file: string, mayRetry?: boolean) => Promise<void>} */
async function runFile (file, mayRetry) {
  const began = Date.now()
  const { status, timedOut, stdout, stderr } = await execute(file)
  const count = (/** @type {string} */ outcome) => Number(stdout.match(new RegExp(`^# ${outcome} (\\d+)$`, 'm'))?.[1] ?? 0)
  // The runner's own totals leave out a suite that was skipped whole.
  const skips = [...stdout.matchAll(/^\s*ok \d+ - (.*) # SKIP ?(.*)$/gm)]
  const broke = timedOut || status !== 0 || count('tests') + skips.length === 0
  const fail = Math.max(count('fail'), Number(broke)) + (skipsFail ? skips.length : 0)

  const seconds = ((Date.now() - began) / 1000).toFixed(1)
  const failures = broke ? stdout.match(/^( *)not ok [^]*?^\1 {2}\.\.\.$/gm)?.join('\n') ?? stdout : ''
  const evidence = `${failures.replace(/^ *not ok .*$/gm, '')}\n${stderr}`
  const mayBeHarm = timedOut || status === null || file.includes(SURVIVAL) || CRASH.test(evidence) || HANG.test(evidence)
  const willRetry = broke && mayRetry && !mayBeHarm
  console.log(`${willRetry ? 'AGAIN' : fail > 0 ? 'FAIL' : 'ok  '} ${path.relative(root, file)}: ${count('pass')} passed in ${seconds} s`)
  for (const [, name, reason] of skips) console.log(`     skipped${skipsFail ? ' in CI' : ''} "${name}": ${reason}`)
  if (broke) console.log(failures, stderr, timedOut ? `${file} timed out` : '')
  if (willRetry) return void secondRuns.push(file)
  totals.pass += count('pass')
  totals.fail += fail
  totals.skipped += skips.length
}

async function runAll () {
  console.log(`Node ${process.version}, libuv ${process.versions.uv}`)
  for (const [kind, length] of Object.entries(AT_ONCE)) {
    const waiting = [...files].filter((file) => kindOf(file) === kind).values()
    await Promise.all(Array.from({ length }, async () => {
      for (const file of waiting) await runFile(file, values.retry)
    }))
  }
  for (const file of secondRuns) await runFile(file)
  console.log(`${totals.pass} passed, ${totals.fail} failed, ${totals.skipped} skipped`)
  process.exitCode = totals.fail > 0 ? 1 : 0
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

runAll()
