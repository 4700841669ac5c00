'use strict'

// Go's pprof, speedscope and Chrome DevTools must see in our profiles what pprof-format sees.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { ROOT, project, startNode, tempDir } = require('../support/child')
const { between } = require('../support/expect')
const { needs, runProgram } = require('../support/other-programs')
const { msIn, profiledApp, readPprof } = require('../support/profiles')
const { launchChromium, needsChromium } = require('./page-support')

const planted = profiledApp()

test('go tool pprof ranks functions, filters by label and lists source lines', needs('go'), async () => {
  const { pprof } = await planted
  const go = (...flags) => runProgram('go', ['tool', 'pprof', '-unit=ms', ...flags, pprof], { cwd: tempDir() })
  const { stdout, stderr } = go('-top', '-tagfocus=route=job sign')
  assert.equal(stderr, '')
  assert.match(stdout, /^Type: wall$/m)
  assert.doesNotMatch(stdout, /garbage collector|img src/)
  const expected = msIn({ samples: readPprof(pprof).samples.filter(({ labels }) => labels.route) }, 'signToken')
  between(Number(/([\d.]+)ms +\S+% +signToken$/m.exec(stdout)[1]), expected - 0.1, expected + 0.1, 'signToken')
  assert.match(stdout, / \(anonymous app\.js:\d+\)$/m)
  assert.match(go('-tags').stdout, /cause:[^]*phase:[^]*: timers\n[^]*route:[^]*: job sign\n/)
  assert.match(go('-list=^signToken$').stdout, /\dms +\d+: +const signToken = /)
})

test("go tool pprof pulls from the manual's server", needs('go'), async (t) => {
  const [, example] = /## A continuous profiler[^]*?```js\n([^]*?)```/.exec(fs.readFileSync(path.join(ROOT, 'docs/profiles.md'), 'utf8'))
  const script = `const loopscope = require('loopscope')
    setInterval(function steadyWork() { for (const end = Date.now() + 20; Date.now() < end;); }, 50)
    ${example.trimEnd().replace('6060', '0')}.on('listening', function () { console.log(this.address().port) })`
  const app = startNode(['app.js'], { cwd: project({ 'app.js': script }) })
  t.after(() => app.child.kill())
  await app.until(() => app.stdout.includes('\n'))
  const url = `http://127.0.0.1:${app.stdout.trim()}/debug/pprof/profile?seconds=1`
  const { stdout } = runProgram('go', ['tool', 'pprof', '-top', url], { env: { PPROF_TMPDIR: tempDir() } })
  assert.match(stdout, /% +steadyWork$/m)
})

/** Has speedscope import a file and export it in its own format, and gives the samples that it found. */
async function readWithSpeedscope(browser, file) {
  const page = await browser.newPage()
  await page.goto(pathToFileURL(require.resolve('speedscope/dist/release/index.html')).href)
  await page.setInputFiles('#file', file)
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()])
  const { shared, profiles: [{ unit, events }] } = JSON.parse(fs.readFileSync(await download.path(), 'utf8'))
  const perMs = unit === 'nanoseconds' ? 1e6 : 1e3
  const open = []
  const samples = events.slice(0, -1).map(({ type, frame, at }, index) => {
    if (type === 'O') open.push(shared.frames[frame].name.replace(/ \(\/.*/, ''))
    else open.pop()
    return { names: [...open], ms: (events[index + 1].at - at) / perMs }
  })
  return { samples }
}

test('speedscope finds the same times in all three formats', needsChromium, async (t) => {
  const [{ pprof, cpuprofile, folded }, browser] = [await planted, await launchChromium()]
  t.after(() => browser.close())
  for (const file of [pprof, cpuprofile, folded]) {
    const found = await readWithSpeedscope(browser, file)
    for (const name of ['signToken', 'spin', '(garbage collector)', undefined]) {
      const expected = msIn(readPprof(pprof), name)
      between(msIn(found, name), expected - 0.1, expected + 0.1, `${name ?? 'everything'} in ${path.basename(file)}`)
    }
  }
})

test('Chrome DevTools shows the whole of a .cpuprofile', needsChromium, async (t) => {
  const [{ pprof, cpuprofile }, browser] = [await planted, await launchChromium()]
  t.after(() => browser.close())
  const page = await browser.newPage()
  await page.goto('devtools://devtools/bundled/devtools_app.html?panel=timeline')
  await page.locator('input[type=file]').first().setInputFiles(cpuprofile)
  const range = await page.getByText(/Range:\s+0\s+ms\s+–\s+[1-9]/).first().textContent()
  const [, shown, unit] = /–\s+([\d.]+)\s+(m?s)/.exec(range)
  const expected = msIn(readPprof(pprof))
  between(shown * (unit === 's' ? 1000 : 1), expected * 0.98, expected * 1.02, 'the range')
})
