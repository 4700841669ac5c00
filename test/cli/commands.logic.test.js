'use strict'

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { version } = require('../../package.json')
const { readReport } = require('../../lib/cli/recordings')
const { SLOW, CALM, linesOf, saved, edited } = require('../fixtures/recording-v1')
const { startNode, tempDir } = require('../support/child')
const { BIN, cli, copyOfPackage, refused, start } = require('../support/cli')

const NODE = process.execPath

describe('usage', () => {
  test('--help and --version', async () => {
    const [help, nested, shown] = await Promise.all([cli(['--help']), cli(['compare', '-h']), cli(['--version'])])
    assert.deepEqual([help.code, nested.code, shown.code], [0, 0, 0])
    assert.match(help.stdout, /loopscope run .*loopscope report .*loopscope compare /s)
    assert.equal(nested.stdout, help.stdout)
    assert.equal(shown.stdout, `${version}\n`)
  })

  test('a mistake exits 2 and is named', async () => {
    const mistakes = [
      [[], /a command is missing/],
      [['repot'], /repot is not a command/],
      [['report'], /report needs the path/],
      [['report', SLOW, '--jsno'], /Unknown option '--jsno'/],
      [['report', SLOW, '--html'], /--html/],
      [['report', SLOW, '--html', ''], /an argument is empty/],
      [['compare', '--before', SLOW], /compare needs --after/],
      [['compare', '--before', '--after', SLOW], /--before/],
      [['compare', SLOW, '--before', SLOW, '--after', SLOW], /follows neither --before nor --after/],
      [['compare', '--before', SLOW, '--after', SLOW, '--warmup', '15'], /--warmup needs a duration with its unit/],
      [['compare', '--before', SLOW, '--after', SLOW, '--limit', 'lag.p99Ms'], /--limit needs a metric and a plain number/],
      [['run', 'node', 'app.js'], /run needs a command after --/],
    ]
    for (const [args, message] of mistakes) refused(await cli(args), message)
  })

  test('a missing binary or a crash exits 2, never 1', async () => {
    const bin = copyOfPackage({ withBinary: false })
    refused(await startNode([bin, 'run', '--', NODE, '-p', '1']).ended, /binary could not be loaded/)
    fs.rmSync(path.join(bin, '..', '..', 'lib', 'cli', 'output.js'))
    const { code, stderr } = await startNode([bin, 'compare', '--before', CALM, '--after', SLOW]).ended
    assert.equal(code, 2)
    assert.match(stderr, /internal error/)
  })
})

describe('report', () => {
  test('prints lag, phases, tasks, drains, GC, stalls, blockers and what was skipped', async () => {
    const { code, stdout, stderr } = await cli(['report', SLOW, SLOW])
    assert.deepEqual([code, stderr], [0, ''])
    const lines = stdout.replace(/ +/g, ' ').split('\n').map((line) => line.trim())
    for (const line of [
      'Labels service=shop version=1.1.0',
      'Lag 15.4 ms 0 ms 73.7 ms 118 ms 124 ms 126 ms',
      'poll 27.5% 1.09 s 113 0.411 ms 126 ms 126 ms',
      'waiting 71.3% 2.81 s',
      'tasks 28.2% 1.11 s 139 0.559 ms 126 ms 126 ms',
      'microtask drains 0.2% 7.06 ms 8 0.155 ms 5.32 ms 5.32 ms',
      'GC minor 2.0% 78.8 ms 128 0.193 ms 6.7 ms 10 ms',
      'Stalls: 8, 985 ms in all (callback 8)',
      'renderInvoice (/srv/shop/app.js:4:60)',
      'called from handle (/srv/shop/app.js:6:101)',
      'Skipped 8 repeated intervals.',
    ]) assert.ok(lines.includes(line), `"${line}" is not in\n${stdout}`)
  })

  test('--json prints Metrics alone, and what was skipped on stderr', async () => {
    const { code, stdout, stderr } = await cli(['report', '--json', SLOW, CALM, CALM])
    assert.deepEqual([code, stderr], [0, 'Skipped 8 repeated intervals.\n'])
    assert.deepEqual(JSON.parse(stdout), { status: 'stopped', reason: null, ...readReport([SLOW, CALM]).figures })
  })

  test('says what was not measured instead of showing zeros', async () => {
    const bare = edited(SLOW, ({ features }) => Object.keys(features).forEach((name) => (features[name] = false)))
    const { stdout } = await cli(['report', bare])
    assert.match(stdout, /Not measured: tasks and microtasks, GC, blockers\.\nThe phases .* were not told apart/)
    assert.doesNotMatch(stdout, /GC minor|microtask drains|Blockers/)
    assert.equal(JSON.parse((await cli(['report', bare, '--json'])).stdout).status, 'degraded')
  })

  test('shows progress on stderr when reading is slow', async () => {
    const fifo = path.join(tempDir(), 'slow')
    assert.equal(spawnSync('mkfifo', [fifo]).status, 0)
    const app = start(['report', '--json', fifo, SLOW])
    const writer = await fs.promises.open(fifo, 'w')
    await sleep(600)
    await writer.writeFile(fs.readFileSync(CALM))
    await writer.close()
    await app.result()
    assert.match(app.stderr, /^(Reading recordings: \d+%\n)*Reading recordings: 100%\n$/)
    assert.equal(JSON.parse(app.stdout).requests, 80)
  })
})

describe('compare', () => {
  test('a regression exits 1, with the verdict and its reasons above the table', async () => {
    const { code, stdout } = await cli(['compare', '--before', CALM, '--after', SLOW])
    assert.equal(code, 1)
    assert.match(stdout, /^Verdict: regressed\n {2}Start at renderInvoice .*\n {2}Lag p99 rose .*\nDeciding figures.*\nNew blockers:/s)
    assert.match(stdout, /^ {2}lag p99 \(ms\) +[\d.]+ +118 +[\d.]+x +\+[\d.]+ to \+[\d.]+ +\+6 +regressed$/m)
    assert.match(stdout, /^ {2}microtasks in the largest drain +0 +2,000$/m)
    assert.match(stdout, /^Warning: Both sides were recorded without routes.*\nWarning: .* without CPU time and starved time/m)
    assert.match(stdout, /^Left out as start-up and warm-up: each run's first 490 ms before and 499 ms after\.$/m)
  })

  test('an improvement or no change exits 0, and too little data 2', async () => {
    const steady = edited(SLOW, (record, _, [, second]) => {
      const { seq, from, to } = record
      Object.assign(record, second, { seq, from, to })
    })
    const short = saved(linesOf(SLOW).slice(0, 2).join('\n'))
    for (const [before, after, ...expected] of [
      [SLOW, CALM, 'improved', 0], [steady, steady, 'unchanged', 0], [CALM, short, 'inconclusive', 2],
    ]) {
      const { code, stdout } = await cli(['compare', '--json', '--before', before, '--after', after])
      assert.deepEqual([JSON.parse(stdout).verdict, code], expected)
    }
  })

  test('takes several paths a side, as a glob gives them', async () => {
    const [before, after] = [CALM, SLOW].map((file) => linesOf(file).map((line) => saved(line)))
    const last = `--before=${before.pop()}`
    const split = await cli(['compare', '--after', ...after, '--json', '--before', ...before, last])
    const whole = await cli(['compare', '--before', CALM, '--after', SLOW, '--json'])
    assert.equal(split.stdout, whole.stdout)
    const { verdict, changes, newBlockers } = JSON.parse(split.stdout)
    assert.deepEqual([verdict, changes[0].metric, newBlockers[0].function], ['regressed', 'lag.p99Ms', 'renderInvoice'])
  })

  test('--warmup says what to leave out, and --limit is a budget whatever the old code did', async () => {
    const compare = (...flags) => cli(['compare', '--before', SLOW, '--after', CALM, ...flags])
    const { warmup, evidence } = JSON.parse((await compare('--json', '--warmup', '1s')).stdout)
    assert.deepEqual([warmup.given, Math.round(warmup.before.leftOutMs / 500), evidence.before], [true, 2, 6])
    const { code, stdout } = await compare('--limit', 'lag.maxMs=5', '--limit', 'stalls.count=0')
    assert.equal(code, 1)
    assert.match(stdout, /Over the limit: lag.maxMs is 5.55, and may be 5\..*stalls.count +0 +0 +met\n/s)
    refused(await compare('--limit', 'lag.max=5'), /--limit lag.max is not a metric/)
  })

  test('reads a pipe, though it needs each side twice', () => {
    const script = 'cat "$3" | "$0" "$1" compare --before "$2" --after /dev/stdin'
    const { status, stdout } = spawnSync('sh', ['-c', script, NODE, BIN, CALM, SLOW], { encoding: 'utf8' })
    assert.deepEqual([status, stdout.split('\n')[0]], [1, 'Verdict: regressed'])
  })

  test('unusable input exits 2', async () => {
    refused(await cli(['compare', '--before', CALM, '--after', saved('', 'empty')]), /empty: no loopscope records/)
  })
})

describe('output', () => {
  const COMPARE = ['compare', '--before', CALM, '--after']

  test('control characters in names, paths and labels are escaped', async () => {
    const hostile = '\x1b[2J\x07\r\nforged\x9b\x7f\u202e'
    const inJson = JSON.stringify(hostile).slice(1, -1)
    const text = fs.readFileSync(SLOW, 'utf8').replace(/renderInvoice|shop|20\.20(?=\.2")/g, `$&${inJson}`)
    const file = saved(`${text}{"format"`, `name${hostile}`)
    const commands = [['report', file], [...COMPARE, file], ['report', `${file}-absent`], ['report', file, '--json']]
    const outputs = await Promise.all(commands.map((args) => cli(args)))
    for (const { stdout, stderr } of outputs) {
      assert.doesNotMatch(stdout + stderr, /[^\n -~µ]|^forged/m)
      assert.ok((stdout + stderr).includes('\\u001b[2J'))
    }
    assert.equal(JSON.parse(outputs[3].stdout).blockers[0].function, `renderInvoice${hostile}`)
  })

  test('a closed pipe changes nothing but the output', async () => {
    for (const [args, expected] of [[['report', SLOW], 0], [[...COMPARE, SLOW], 1]]) {
      const app = start(args)
      app.child.stdout.destroy()
      const { code, stderr } = await app.ended
      assert.deepEqual([code, stderr], [expected, ''])
    }
  })

  test('a full disk is a failure', { skip: !fs.existsSync('/dev/full') && 'this system has no /dev/full' }, () => {
    const stdio = ['ignore', fs.openSync('/dev/full', 'w'), 'pipe']
    const { status, stderr } = spawnSync(NODE, [BIN, ...COMPARE, SLOW], { stdio, encoding: 'utf8' })
    assert.equal(status, 2)
    assert.match(stderr, /^loopscope: .*ENOSPC/)
  })

  test('--html writes a page, and replaces an earlier one', async () => {
    const page = path.join(tempDir(), 'made', 'page.html')
    const report = await cli(['report', CALM, '--json', '--html', page])
    assert.deepEqual([report.code, report.stderr], [0, `HTML report: ${page}\n`])
    assert.equal(JSON.parse(report.stdout).requests, 40)
    assert.match(fs.readFileSync(page, 'utf8'), /^<!doctype html>/i)
    assert.equal((await cli([...COMPARE, SLOW, '--html', page])).code, 1)
    assert.match(fs.readFileSync(page, 'utf8'), /renderInvoice/)
    const unwritable = await cli([...COMPARE, SLOW, '--html', path.dirname(page)])
    assert.equal(unwritable.code, 2)
    assert.match(unwritable.stderr, /--html .* cannot be written/)
  })

  test('--html never overwrites a recording', async () => {
    const text = fs.readFileSync(SLOW, 'utf8')
    const [file, newer] = [saved(text), saved('{"format":"loopscope","version":3}\n')]
    const link = path.join(tempDir(), 'page.html')
    fs.symlinkSync(file, link)
    for (const args of [
      ['report', file, '--html', file],
      ['report', '--html', file, CALM],
      ['report', '--html', newer, CALM],
      [...COMPARE, path.dirname(file), '--html', link],
    ]) refused(await cli(args), /--html would overwrite/)
    assert.equal(fs.readFileSync(file, 'utf8'), text)
  })

  test('--html replaces a page with a line longer than a recording may have', async () => {
    const page = saved(`<!doctype html>${'x'.repeat(5e6)}`, 'page.html')
    assert.equal((await cli(['report', CALM, '--html', page])).code, 0)
    assert.match(fs.readFileSync(page, 'utf8'), /Event loop report/)
  })
})
