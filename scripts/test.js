'use strict'

// Runs the JavaScript tests of the given folders with this Node, one file at a time: they plant
// faults and time them, and would disturb each other. Node 18's runner cannot be told that.

const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')

const root = path.join(__dirname, '..')
const folders = process.argv.length > 2 ? process.argv.slice(2) : ['test', 'test/install', 'test/integration']
const files = folders.flatMap((folder) => {
  return fs.readdirSync(path.join(root, folder)).filter((name) => name.endsWith('.test.js')).map((name) => `${folder}/${name}`)
})

const totals = { pass: 0, fail: 0, skipped: 0 }
console.log(`Node ${process.version}, libuv ${process.versions.uv}`)
for (const file of files) {
  const began = Date.now()
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--test-reporter=tap', file], {
    cwd: root, encoding: 'utf8', maxBuffer: Infinity, timeout: 20 * 60_000,
  })
  const count = (/** @type {string} */ outcome) => Number(stdout.match(new RegExp(`^# ${outcome} (\\d+)$`, 'm'))?.[1] ?? 0)
  const failed = status !== 0 || count('tests') === 0
  totals.pass += count('pass')
  totals.skipped += count('skipped')
  totals.fail += Math.max(count('fail'), Number(failed))
  console.log(`${failed ? 'FAIL' : 'ok  '} ${file}: ${count('pass')} passed in ${((Date.now() - began) / 1000).toFixed(1)} s`)
  for (const [, name, reason] of stdout.matchAll(/^\s*ok \d+ - (.*) # SKIP ?(.*)$/gm)) console.log(`     skipped "${name}": ${reason}`)
  if (failed) console.log(stdout.match(/^( *)not ok [^]*?^\1 {2}\.\.\.$/gm)?.join('\n') ?? stdout, stderr)
}
console.log(`${totals.pass} passed, ${totals.fail} failed, ${totals.skipped} skipped`)
process.exitCode = totals.fail > 0 ? 1 : 0
