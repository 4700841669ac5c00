'use strict'

// The HTML page in a real browser, made from recordings of real processes.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { readComparison, readReport } = require('../../lib/cli/recordings')
const { comparisonPage, reportPage } = require('../../lib/report/page')
const { changeGroups } = require('../../lib/wording/changes')
const { CALM, SLOW, edited } = require('../fixtures/recording-v1')
const { ROOT, run, tempDir } = require('../support/child')
const { HOSTILE, HOSTILE_SHOWN, assertAccessible, assertDrawn, assertShows, chart, checkPage, heights, shareDrawn, tile } = require('./page-checks')
const { compareExample, launchChromium, needsChromium } = require('./page-support')

let browser

const reportOf = (...paths) => readReport(paths)
const compareOf = (earlier, later) => readComparison([earlier], [later])

/** Records a process that blocks `blocks` times in a function called `name`, and then rests. */
async function record({ blocks = 0, restMs = 0, name = 'culprit', env, ...options }) {
  const file = path.join(tempDir(), 'recording.ndjson')
  await run(async ({ sleep }, { blocks, restMs, name }) => {
    const filename = `/app/${name.replaceAll('/', '')}.js`
    // A wait is the function's own even on a busy machine, where a spin would be starved.
    const source = `({ ${JSON.stringify(name)}() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 90) } })`
    const block = require('node:vm').runInThisContext(source, { filename })[name]
    for (let count = 0; count < blocks; count++) {
      setImmediate(block)
      await sleep(200)
    }
    await sleep(restMs)
    return true
  }, { env, input: { blocks, restMs, name }, options: { record: file, recordIntervalMs: 200, ...options } })
  return file
}

const inBrowser = (...args) => checkPage(browser, ...args)

describe('the HTML page', needsChromium, () => {
  let example, blocking

  before(async () => {
    example = await compareExample(tempDir(), 5)
    blocking = await record({ blocks: 4 })
    browser = await launchChromium()
  })
  after(() => browser?.close())

  test('a report shows its figures, and draws each chart', () => inBrowser(reportPage(example.after), async (page) => {
    const { figures } = example.after
    assertShows(await tile(page, 'Lag p99').innerText(), figures.lag.p99Ms)
    assertShows(await tile(page, 'Utilization').innerText(), Number((figures.utilization * 100).toFixed(1)))
    assertShows(await tile(page, 'Large drains').innerText(), figures.microtasks.largeDrains)
    const titles = ['Lag over time', 'HTTP requests begun', 'Longest drain over time', 'Drains by percentile', 'Large drains']
    for (const title of titles) await assertDrawn(chart(page, title), 'first', 0.6)
    await assertDrawn(chart(page, 'By percentile'), 'first', 0.4)
    await assertDrawn(chart(page, 'Busy time by phase'), 'poll', 0.5)
    assert.equal(await page.locator('#blockers .entry').count(), figures.blockers.length)
    assert.match(await page.locator('#blockers').textContent(), /expandGroups \S*styles\/await\.js:\d+:\d+/)
    assert.ok(!(await page.locator('#blockers').textContent()).includes(ROOT), 'paths are shortened')
  }))

  test('a comparison has the verdict on top, each change, and both sides in one chart', () => {
    const { verdict, summary, newBlockers } = example.comparison
    const { deciding, setAside, explaining } = changeGroups(example.comparison)
    const listed = [...deciding, ...setAside, ...explaining]
    return inBrowser(comparisonPage(example), async (page) => {
      assert.match(await page.locator('section').first().locator('h1').innerText(), new RegExp(verdict, 'i'))
      assert.deepEqual(await page.locator('#verdict li').allInnerTexts(), summary.map((sentence) => sentence.replaceAll('`', '')))
      assert.equal(await page.locator('#changes tbody tr').count(), listed.length)
      const cells = await page.locator('#changes tbody tr').first().locator('td').allInnerTexts()
      assertShows(cells[1], listed[0].before)
      assertShows(cells[2], listed[0].after)
      assertShows(cells[4].split(' to ')[0], Math.abs(listed[0].low))
      assertShows(cells[4].split(/ to |;/)[1], Math.abs(listed[0].high))
      const named = await page.locator('#new-blockers summary .function').allInnerTexts()
      assert.deepEqual(named, newBlockers.map((blocker) => (blocker.caller ?? blocker).function))
      for (const title of ['Lag p99 over time', 'Lag by percentile', 'Longest drain over time']) {
        await assertDrawn(chart(page, title), 'first', 0.2)
        await assertDrawn(chart(page, title), 'second', 0.4)
      }
    })
  })

  test('a comparison has a flame graph per request, and passes axe-core', () => {
    const { figures, profile } = example.after
    return inBrowser(comparisonPage(example), async (page) => {
      const readout = page.locator('.frame-readout')
      const [, shown, unit] = /^all: ([\d.,]+) (\S+) per request/.exec(await readout.innerText())
      assertShows(shown, profile.timesMs.reduce((a, b) => a + b) / figures.requests * (unit === 'µs' ? 1000 : 1))
      const added = page.locator('.frames g[name=expandGroups]')
      assert.ok(await added.count() > 0)
      await added.first().dispatchEvent('mouseover')
      assert.match(await readout.innerText(), /^expandGroups .*await\.js.* From all callers: 0 ms before/)
      const [red, , blue] = (await added.first().locator('rect').getAttribute('fill')).match(/\d+/g).map(Number)
      assert.ok(red > blue)
      await page.getByLabel('Widths').selectOption('Before')
      assert.match(await readout.innerText(), /^all: (\S+ \S+) per request.* \1 before/)
      await assertAccessible(page)
    })
  })

  test('phases are stacked on each other', () => {
    const report = reportOf(blocking)
    for (const point of report.timeline) {
      point.phaseShares = { timers: 0.25, pending: 0, idlePrepare: 0, poll: 0.5, check: 0.25, close: 0 }
    }
    return inBrowser(reportPage(report), async (page) => {
      for (const [phase, top] of [['timers', 0.25], ['poll', 0.75], ['check', 1]]) {
        const height = (await heights(chart(page, 'Busy time by phase'), phase))[100]
        assert.ok(Math.abs(height - top) < 0.02, `${phase} reaches ${height}`)
      }
    })
  })

  test('the keyboard reads out values, hides a line and opens a stack', () => {
    const report = reportOf(blocking)
    return inBrowser(reportPage(report), async (page) => {
      const lag = chart(page, 'Lag over time')
      await lag.getByRole('button').first().focus()
      for (const key of ['Tab', 'Enter']) await page.keyboard.press(key)
      assert.equal(await lag.getByRole('button', { pressed: false }).innerText(), 'p99')
      assert.equal(shareDrawn(await heights(lag, 'first')), 0)
      for (const key of ['Space', 'Tab', 'Tab', 'Home', 'ArrowRight']) await page.keyboard.press(key)
      assertShows(await lag.locator('.row', { hasText: 'p99' }).locator('b').innerText(), report.timeline[1].lagP99Ms)
      await page.keyboard.press('End')
      assertShows(await lag.locator('.row', { hasText: 'p99' }).locator('b').innerText(), report.timeline.at(-1).lagP99Ms)

      assert.equal(await page.locator('#stalls details').count(), report.figures.stalls.count)
      const stall = page.locator('#stalls details', { hasText: 'culprit' }).first()
      assert.equal(await stall.locator('.stack').isVisible(), false)
      await stall.locator('summary').press('Enter')
      assert.match(await stall.locator('.stack').innerText(), /culprit/)
      assert.equal(await lag.getByRole('status').innerText(), '')
    })
  })

  test('names, paths, labels and notes stay text', async () => {
    const hostile = await record({ blocks: 4, name: HOSTILE, labels: { version: HOSTILE } })
    const compared = compareOf(blocking, hostile)
    compared.after.labels[HOSTILE] = ['value']
    for (const texts of [compared.comparison.summary, compared.comparison.warnings, compared.after.notes]) {
      texts.push(HOSTILE)
    }
    const pages = [[reportPage(compared.after), '.notice'], [comparisonPage(compared), '#verdict']]
    for (const [html, sentences] of pages) {
      await inBrowser(html, async (page) => {
        for (const selector of [sentences, '.notice', '.label > bdi', '.label b', '.stack .function']) {
          const texts = await page.locator(selector).allTextContents()
          assert.ok(texts.some((text) => text.includes(HOSTILE_SHOWN)), `${selector}: ${texts}`)
        }
        assert.ok((await page.locator('.place').allTextContents()).join().includes(HOSTILE_SHOWN.replaceAll('/', '')))
        assert.equal(await page.locator('img').count(), 0)
        assert.equal(await page.locator('script').count(), 2)
        assert.ok(!html.includes('\u202e'))
      })
    }
  })

  test('its policy refuses connections and scripts that are not its own', () => {
    return inBrowser(reportPage(reportOf(blocking)), async (page, complaints) => {
      const refused = await page.evaluate(async () => {
        const { document } = globalThis
        const violation = () => new Promise((resolve) => {
          document.addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective))
        })
        fetch('data:,').catch(() => {})
        const connection = await violation()
        document.body.append(Object.assign(document.createElement('script'), { text: 'document.title = "ran"' }))
        return [connection, await violation()]
      })
      assert.deepEqual(refused, ['connect-src', 'script-src-elem'])
      assert.notEqual(await page.title(), 'ran')
      assert.match(complaints.splice(0).join(), /Content Security Policy/)
    })
  })

  test("it carries its libraries' licences", () => {
    const page = reportPage(example.before)
    for (const name of ['uplot', 'd3-flame-graph', 'd3-selection', 'd3-color']) {
      assert.ok(page.includes(fs.readFileSync(path.join(ROOT, 'node_modules', name, 'LICENSE'), 'utf8')), name)
    }
  })

  test("what detail 'phases' leaves out is not measured, and is not drawn as zero", async () => {
    const phasesOnly = await record({ blocks: 2, detail: 'phases' })
    await inBrowser(reportPage(reportOf(phasesOnly)), async (page) => {
      assert.equal(await tile(page, 'Large drains').innerText(), 'not measured')
      for (const selector of ['#blockers', '#microtask-drains', '#phases tbody tr', '#stalls summary']) {
        assert.match(await page.locator(selector).first().innerText(), /not measured/)
      }
      assert.match(await page.getByRole('row', { name: 'GC, major' }).innerText(), /^GC, major\s+not measured\s*$/)
      assert.equal(await page.locator('#microtask-drains figure').count(), 0)
      assert.doesNotMatch(await chart(page, 'By percentile').innerText(), /task/)
    })
    await inBrowser(comparisonPage(compareOf(phasesOnly, blocking)), async (page) => {
      assert.match(await page.locator('.notice').innerText(), /differs/)
      assert.match(await page.locator('#new-blockers').innerText(), /not measured/)
      assert.match(await page.locator('#microtask-drains').innerText(), /Before: drains were not measured/)
      assert.equal(shareDrawn(await heights(chart(page, 'Longest drain over time'), 'first')), 0)
    })
  })

  test('phases that could not be told apart are not listed', async () => {
    const merged = await record({ blocks: 1, env: { LOOPSCOPE_DISABLE: 'private-fields' } })
    await inBrowser(reportPage(reportOf(merged)), async (page) => {
      assert.deepEqual(await page.locator('#phases tbody th').allInnerTexts(), ['poll', 'all but poll'])
    })
  })

  test('one interval of an idle loop is a line across the chart', async () => {
    const report = reportOf(await record({ restMs: 500, recordIntervalMs: 60_000 }))
    assert.equal(report.timeline.length, 1)
    await inBrowser(reportPage(report), async (page) => {
      await assertDrawn(chart(page, 'Lag over time'), 'second', 0.95)
      assert.equal(await chart(page, 'HTTP requests begun').count(), 0)
    })
  })

  test('a day between two runs is a visible break in the line, with clock times on both sides', () => {
    const report = reportOf(blocking)
    const at = (index) => Date.UTC(2026, 0, 1, 9, 30) + index * 200 + (index < 5 ? 0 : 86_400_000)
    const point = { ...report.timeline[0], elapsedMs: 200 }
    report.timeline = Array.from({ length: 10 }, (_, index) => ({ ...point, at: at(index) + 100, from: at(index), to: at(index) + 200 }))
    return inBrowser(reportPage(report), async (page) => {
      const columns = await heights(chart(page, 'Lag over time'), 'second')
      assert.equal(columns[Math.round(columns.length / 2)], null)
      assert.ok(shareDrawn(columns) > 0.9 && shareDrawn(columns) < 0.96)
      const written = await page.evaluate(() => new Promise((resolve) => {
        const texts = []
        globalThis.CanvasRenderingContext2D.prototype.fillText = (text) => texts.push(text)
        globalThis.document.querySelector('.legend button').click()
        setTimeout(() => resolve(texts.join(' ')))
      }))
      assert.match(written, /09:30:00\.0 2026-01-01 .* 09:30:01\.\d 2026-01-02 .* 24 h not recorded/)
    })
  })

  test('a comparison of several runs has an axis as long as they were, and no line where nothing was measured', () => {
    const compared = compareOf(blocking, blocking)
    const runs = (lengthMs, longestDrainMs) => Array.from({ length: 14_000 / lengthMs }, (_, index) => {
      const from = Date.UTC(2026, 0, 1) + index * lengthMs + Math.floor(index * lengthMs / 2000) * 60_000
      return { ...compared.after.timeline[0], from, at: from + lengthMs / 2, to: from + lengthMs, elapsedMs: lengthMs, longestDrainMs: longestDrainMs(index) }
    })
    compared.before.timeline = runs(100, () => 1)
    compared.after.timeline = runs(2000, (index) => index === 3 ? null : 2)
    return inBrowser(comparisonPage(compared), async (page) => {
      for (const figure of [chart(page, 'Lag p99 over time'), page.locator('#phases figure').last()]) {
        const { tracks } = JSON.parse(await figure.getAttribute('data-chart'))
        for (const { until } of tracks) assert.equal(until.at(-1), 14)
      }
      const columns = await heights(chart(page, 'Longest drain over time'), 'second')
      assert.equal(shareDrawn(columns.slice(columns.length * 0.44, columns.length * 0.56)), 0)
      assert.ok(shareDrawn(columns) > 0.8)
    })
  })

  test('each verdict has its own word, sign and colour', async () => {
    const steady = edited(SLOW, (record, _, [, second]) => Object.assign(record, second, { seq: record.seq, from: record.from, to: record.to }))
    const colors = new Set()
    for (const [earlier, later, heading] of [[CALM, SLOW, '▲Regressed'], [SLOW, CALM, '▼Improved'], [steady, steady, '=Unchanged'], [blocking, blocking, '?Inconclusive']]) {
      const compared = compareOf(earlier, later)
      await inBrowser(comparisonPage(compared), async (page) => {
        assert.equal(await page.locator('#verdict h1').textContent(), heading)
        assert.equal(await page.locator('#verdict li').count(), compared.comparison.summary.length)
        colors.add(await page.locator('#verdict h1').evaluate((title) => globalThis.getComputedStyle(title).color))
      })
    }
    assert.equal(colors.size, 4)
  })

  test('advice shows code as code', () => {
    const compared = compareOf(blocking, blocking)
    compared.comparison.summary.push('Join them with `Promise.all`. It runs in tag`a`b.')
    compared.comparison.warnings.push('`detail` differs (see `--warmup 0`).')
    return inBrowser(comparisonPage(compared), async (page) => {
      assert.deepEqual((await page.locator(':is(#verdict, .notice) code').allInnerTexts()).slice(-3), ['Promise.all', 'detail', '--warmup 0'])
      assert.equal(await page.locator('#verdict li').last().innerText(), 'Join them with Promise.all. It runs in tag`a`b.')
    })
  })

  test('skipped lines are noted', async () => {
    const mixed = path.join(tempDir(), 'mixed.log')
    fs.writeFileSync(mixed, `listening on 8080\n${fs.readFileSync(blocking)}`)
    const report = reportOf(mixed)
    assert.equal(report.notes.length, 1)
    await inBrowser(reportPage(report), async (page) => {
      assert.deepEqual(await page.locator('.notice li').allInnerTexts(), report.notes)
    })
  })

  test('too little data is inconclusive, with no table', () => {
    return inBrowser(comparisonPage(compareOf(blocking, blocking)), async (page) => {
      assert.match(await page.locator('#verdict').innerText(), /Inconclusive[^]*Too little data/)
      assert.equal(await page.locator('#changes').count(), 0)
      await assertDrawn(chart(page, 'Lag p99 over time'), 'second')
    })
  })

  test('charts follow the colour scheme and the width, and nothing overflows a phone', async () => {
    for (const html of [reportPage(example.after), comparisonPage(example)]) {
      await inBrowser(html, async (page) => {
        const background = () => page.locator('body').evaluate((body) => globalThis.getComputedStyle(body).background)
        const light = await background()
        await page.emulateMedia({ colorScheme: 'dark' })
        await page.setViewportSize({ width: 340, height: 700 })
        await page.waitForFunction(() => globalThis.document.querySelector('canvas').width < 340)
        assert.notEqual(await background(), light)
        await assertDrawn(chart(page, 'Longest drain over time'), 'first', 0.2)
        assert.equal(await page.locator('html').evaluate((root) => root.scrollWidth), 340)
        const boxes = (selector) => page.locator(selector).evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()))
        for (const { right } of await boxes('td')) assert.ok(right <= 340)
        for (const { height } of await boxes('.position')) assert.ok(height < 24, 'a line number is on one line')
        await page.locator('.plot').first().press('End')
        const [[plot], [readout]] = [await boxes('.plot'), await boxes('.readout')]
        assert.ok(readout.height > 0 && readout.top >= plot.bottom)
      })
    }
  })
})
