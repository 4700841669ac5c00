'use strict'

// Finding the bad moment, process and function in the page, by mouse and by keyboard.

const assert = require('node:assert/strict')
const { after, before, describe, test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { readReport } = require('../../lib/cli/recordings')
const { reportPage } = require('../../lib/report/page')
const { duration, instant, number } = require('../../lib/wording/format')
const { CALM, edited, recordsOf, saved } = require('../fixtures/recording-v1')
const { recordJobs } = require('../support/incident')
const { HOSTILE, HOSTILE_SHOWN, assertAccessible, chart, checkPage, heights, tile } = require('./page-checks')
const { launchChromium, launchFirefox, needsChromium, needsFirefox } = require('./page-support')

let recorded

/** Two processes side by side. One blocks for 1.5 s in the middle, and has a hostile name for everything. */
function incident() {
  recorded ??= Promise.all([
    recordJobs({ name: 'steady', restJobs: 150, labels: { version: '1' } }),
    recordJobs({ name: HOSTILE, blocksMs: [1500], restJobs: 50, hangAfterMs: 500, labels: { version: HOSTILE } }),
  ]).then((files) => {
    const report = readReport(files, {}, { withDetail: true })
    return { files, report, html: reportPage(report), worst: report.figures.stalls.longest[0], pid: recordsOf(files[1])[0].origin.pid }
  })
  return recorded
}

const lagPlot = (page) => chart(page, 'Lag over time').locator('.plot')
const status = (page) => page.locator('#selector').getByRole('status')
const routes = (page) => page.locator('#routes .route').allTextContents()
const frames = (page) => page.locator('.frames g').evaluateAll((all) => all.map((frame) => frame.getAttribute('name')))

async function selected(page) {
  const [from, to] = await Promise.all(['from', 'to'].map((name) => page.locator(`[name=${name}]`).inputValue()))
  return { from, to, words: await status(page).innerText(), hash: await page.evaluate(() => globalThis.location.hash) }
}

async function dragAcross(page, from, to) {
  const area = lagPlot(page).locator('.u-over')
  await area.scrollIntoViewIfNeeded()
  const { x, y, width } = await area.boundingBox()
  await page.mouse.move(x + width * from, y + 40)
  await page.mouse.down()
  await page.mouse.move(x + width * to, y + 40, { steps: 3 })
  await page.mouse.up()
  await status(page).getByText('Showing').waitFor()
}

describe('an incident in Chromium', needsChromium, () => {
  let browser
  before(async () => { browser = await launchChromium() })
  after(() => browser?.close())

  test('the page opens with the hang and the worst stall: its time, route and line', async () => {
    const { html, worst, pid } = await incident()
    await checkPage(browser, html, async (page) => {
      const [hang, stall] = await page.locator('#findings li').allInnerTexts()
      assert.match(hang, new RegExp(`^The loop of \\S+ pid ${pid} hung for at least .* It went on afterwards`))
      for (const part of [duration(worst.durationMs), instant(worst.startedAt), `pid ${pid}`, `${HOSTILE_SHOWN} job`, '.js:2']) {
        assert.ok(stall.includes(part), `${part} in ${stall}`)
      }
      assert.match(await page.locator('.masthead').innerText(), /on the clock\); .* summed over 2 threads/)
      assert.match(await page.locator('#stalls header').innerText(), /busy for 50 ms or longer/)
      assert.ok((await page.locator('#stalls .facts').first().innerText()).includes(`${number(worst.durationMs)} ms`))
      assert.match(await page.locator('#blockers header').innerText(), /leave out GC/)
    })
  })

  test('a freeze is a block where it happened', async () => {
    const { html, worst, report: { figures: { from, to } } } = await incident()
    await checkPage(browser, html, async (page) => {
      const columns = await heights(chart(page, 'Lag over time'), 'stall')
      const tall = columns.flatMap((height, x) => height > 0.8 ? [from + (to - from) * x / columns.length] : [])
      const pixelMs = (to - from) / columns.length
      assert.ok(Math.abs(tall[0] - worst.startedAt) < 4 * pixelMs && Math.abs(tall.at(-1) - worst.startedAt - worst.durationMs) < 4 * pixelMs)
      assert.ok((await heights(chart(page, 'Lag over time'), 'hang')).some((height) => height > 0.98))
    })
  })

  test('the figures and tables follow a drag and a process', async () => {
    const { html, worst, pid } = await incident()
    await checkPage(browser, html, async (page) => {
      assert.equal(await tile(page, 'Longest block').innerText(), duration(worst.durationMs))
      assert.match(await page.locator('#processes tbody th').first().innerText(), new RegExp(`^\\S+ pid ${pid}, `))

      await dragAcross(page, 0.01, 0.06)
      assert.notEqual(await tile(page, 'Longest block').innerText(), duration(worst.durationMs))
      assert.equal(await page.locator('#hangs').count(), 0)
      await page.getByRole('button', { name: 'Everything' }).click()
      await page.locator('#findings').getByRole('button', { name: 'Zoom to it' }).first().click()
      assert.equal(await tile(page, 'Longest block').innerText(), duration(worst.durationMs))

      await page.getByRole('button', { name: 'Everything' }).click()
      assert.equal((await routes(page)).length, 2)
      await page.locator('#processes').getByRole('button', { name: 'version=1' }).click()
      assert.deepEqual(await routes(page), ['steady job'])
      assert.ok((await frames(page)).includes('steady') && !(await frames(page)).includes(HOSTILE_SHOWN))
      await page.locator('#selector select').selectOption({ index: 2 })
      assert.deepEqual(await routes(page), [`${HOSTILE_SHOWN} job`])
      assert.ok((await frames(page)).includes(HOSTILE_SHOWN))
      assert.equal(await page.locator('img').count(), 0)
    })
  })

  test('the keyboard crosses a chart in strides, zooms, and takes typed times', async () => {
    const { html, report: { figures } } = await incident()
    await checkPage(browser, html, async (page) => {
      const readout = async (...keys) => {
        for (const key of keys) await lagPlot(page).press(key)
        return chart(page, 'Lag over time').getByRole('status').innerText()
      }
      assert.equal(await readout('Home', ...Array(10).fill('PageDown')), await readout('Home', 'End'))
      assert.equal(await readout(...Array(10).fill('Shift+ArrowLeft')), await readout('End', 'Home'))
      await page.keyboard.press('+')
      assert.match(await status(page).innerText(), /^Showing/)
      for (let presses = 0; presses < 6; presses++) await page.keyboard.press('-')
      assert.match(await status(page).innerText(), /^Drag/)

      for (const [from, to, expected] of [[figures.to + 5000, figures.to + 9000, /^No turn/], [figures.to, figures.from, /earlier one first/]]) {
        await page.getByLabel('From').fill(instant(from))
        await page.getByLabel('To', { exact: true }).fill(instant(to))
        await page.keyboard.press('Enter')
        assert.match(await status(page).innerText(), expected)
      }
    })
  })

  test('Show keeps a range as it is, and takes a time as the page prints it', async () => {
    await checkPage(browser, (await incident()).html, async (page) => {
      await dragAcross(page, 0.01, 0.12)
      const dragged = await selected(page)
      for (let presses = 0; presses < 3; presses++) await page.getByRole('button', { name: 'Show' }).click()
      assert.deepEqual(await selected(page), dragged)

      await page.getByRole('button', { name: 'Everything' }).click()
      await page.getByLabel('From').fill(dragged.from.slice(11))
      await page.getByLabel('To', { exact: true }).fill(dragged.to.slice(11))
      await page.keyboard.press('Enter')
      assert.deepEqual(await selected(page), dragged)
    })
  })

  test('the address holds the selection, through a reload and the Back button', async () => {
    await checkPage(browser, (await incident()).html, async (page) => {
      await dragAcross(page, 0.1, 0.5)
      const ranged = await selected(page)
      await page.locator('#selector select').selectOption({ index: 2 })
      const both = await selected(page)
      await page.reload()
      await page.waitForSelector('main[aria-busy=false]')
      assert.deepEqual(await selected(page), both)
      assert.deepEqual(await routes(page), [`${HOSTILE_SHOWN} job`])
      await page.goBack()
      await page.waitForFunction(() => globalThis.document.querySelector('#selector select').value === '')
      assert.deepEqual(await selected(page), ranged)

      await page.evaluate(() => { globalThis.location.hash = 'run=another' })
      await status(page).getByText('this is everything').waitFor()
      assert.equal((await routes(page)).length, 2)
    })
  })

  test('a finger selects across a chart, and scrolls along it', async () => {
    await checkPage(browser, (await incident()).html, async (page) => {
      const session = await page.context().newCDPSession(page)
      async function swipe(right, down) {
        await lagPlot(page).evaluate((plot) => plot.scrollIntoView({ block: 'center' }))
        const box = await lagPlot(page).locator('.u-over').boundingBox()
        for (const [step, type] of ['touchStart', 'touchMove', 'touchMove', 'touchMove', 'touchMove', 'touchEnd'].entries()) {
          const point = { x: box.x + 10 + right * step / 4, y: box.y + 150 + down * step / 4 }
          await session.send('Input.dispatchTouchEvent', { type, touchPoints: type === 'touchEnd' ? [] : [point] })
        }
        return box
      }
      await swipe(80, 5)
      await status(page).getByText('Showing').waitFor()
      const zoomed = await selected(page)
      const { y } = await swipe(20, -120)
      await page.waitForFunction((y) => globalThis.document.querySelector('.u-over').getBoundingClientRect().y < y - 50, y)
      assert.deepEqual(await selected(page), zoomed)
    }, { hasTouch: true, isMobile: true, viewport: { width: 390, height: 800 } })
  })

  test('the flame graph searches inside folded dependencies, unfolds them and zooms', async () => {
    await checkPage(browser, (await incident()).html, async (page) => {
      await page.locator('#selector select').selectOption({ index: 1 })
      assert.ok((await frames(page)).some((name) => name.endsWith('(hasher)')))
      await page.getByLabel('Search').fill('HASHER/index')
      assert.ok(parseFloat(/[\d.]+%/.exec(await page.locator('.matches').innerText())) > 5)
      const fill = (selector) => page.locator(`.frames g[name${selector}] > rect`).first().getAttribute('fill')
      assert.notEqual(await fill('$="(hasher)"'), await fill('=steady'))
      await page.getByLabel('Search').fill('([')
      assert.match(await page.locator('.matches').innerText(), /^Nothing/)
      await page.getByLabel('Fold dependencies').uncheck()
      assert.ok(!(await frames(page)).some((name) => name.endsWith('(hasher)')))

      const [graph, readout] = [page.locator('.frames'), page.locator('.frame-readout')]
      await page.mouse.move(0, 0)
      for (let depth = 0; depth < 30 && !(await readout.innerText()).startsWith('steady'); depth++) await graph.press('ArrowDown')
      assert.match(await readout.innerText(), /^steady mostly at \S*steady\.js:\d: /)
      await graph.press('Enter')
      const widthOf = async (selector) => Math.round(await graph.locator(selector).getAttribute('width'))
      assert.equal(await widthOf('[data-current]'), await widthOf('svg'))
    })
  })

  test('an alert is told and marked, in its own process only', async () => {
    const { files } = await incident()
    const [{ from }] = recordsOf(files[1])
    const alert = { name: HOSTILE, metric: 'lag.p99Ms', route: HOSTILE, limit: 10, value: 20, firedAt: from + 100, resolvedAt: from + 1100 }
    const alerting = edited(files[1], (line) => { line.alerts = [alert] })
    await checkPage(browser, reportPage(readReport([files[0], alerting], {}, { withDetail: true })), async (page) => {
      assert.ok((await page.locator('#findings').innerText()).includes(`1 alert fired. It was ${HOSTILE_SHOWN} in `))
      assert.match(await page.locator('#alerts .facts').innerText(), /For\s+1 s\s+Outcome\s+resolved/)
      assert.ok((await heights(chart(page, 'Lag over time'), 'alert')).some((height) => height > 0.98))
      await page.locator('#selector select').selectOption({ index: 1 })
      assert.equal(await page.locator('#alerts').count(), 0)
    })
  })

  test('a recording that ends in a hang says so, and has it on the axis', async () => {
    const { files } = await incident()
    const lines = recordsOf(files[1])
    const cut = saved(lines.slice(0, lines.findLastIndex(({ block }) => block) + 1).map((line) => `${JSON.stringify(line)}\n`).join(''))
    await checkPage(browser, reportPage(readReport([cut], {}, { withDetail: true })), async (page) => {
      assert.match(await page.locator('#findings li').first().innerText(), /hung for at least .* Its recording ends there/)
      assert.ok((await heights(chart(page, 'Lag over time'), 'hang')).at(-3) > 0.98)
      await page.locator('#findings').getByRole('button', { name: 'Zoom to it' }).first().click()
      assert.match(await page.locator('#hangs .facts').innerText(), /never ended/)
      assert.equal((await heights(chart(page, 'Lag over time'), 'second')).at(-3), null)
    })
  })

  test('no line crosses the time between a process and the next, though one step holds both', async () => {
    const start = Date.UTC(2026, 0, 1)
    const [model] = recordsOf(CALM).slice(1)
    const lines = [['first', 0, 0, 10], ['first', 1, 10, 20], ['first', 2, 20, 30], ['first', 3, 30, 35], ['next', 0, 42, 52], ['next', 1, 52, 62], ['next', 2, 62, 70]]
      .map(([run, seq, from, to]) => `${JSON.stringify({ ...model, run, seq, from: start + from * 1000, to: start + to * 1000 })}\n`)
    await checkPage(browser, reportPage(readReport([saved(lines.join(''))], {}, { withDetail: true })), async (page) => {
      const { stretches } = JSON.parse(await chart(page, 'Lag over time').getAttribute('data-chart'))
      assert.deepEqual(stretches.map(({ from, to }) => [from - start, to - start]), [[0, 35_000], [42_000, 70_000]])
      const columns = await heights(chart(page, 'Lag over time'), 'second')
      assert.deepEqual([0.25, 0.55, 0.75].map((share) => columns[Math.round(columns.length * share)] !== null), [true, false, true])
    })
  })

  test('axe-core finds nothing, light and wide or dark and narrow', async () => {
    const { html } = await incident()
    await checkPage(browser, html, assertAccessible)
    await checkPage(browser, html, async (page) => {
      await dragAcross(page, 0.1, 0.9)
      await assertAccessible(page)
      assert.equal(await page.locator('html').evaluate((root) => root.scrollWidth), 360)
    }, { colorScheme: 'dark', viewport: { width: 360, height: 700 } })
  })
})

test('in Firefox, the page draws, and follows a drag and a process', needsFirefox, async (t) => {
  const { html, worst } = await incident()
  const browser = await launchFirefox()
  t.after(() => browser.close())
  const [page, complaints] = [await browser.newPage(), []]
  page.on('console', (message) => complaints.push(message.text()))
  page.on('pageerror', (error) => complaints.push(error.message))
  await page.setViewport({ width: 1200, height: 1400 })
  await page.goto(pathToFileURL(saved(html, 'report.html')).href)
  await page.waitForSelector('main[aria-busy=false]')
  const texts = (selector) => page.$$eval(selector, (all) => all.map((each) => each.textContent))
  assert.ok((await texts('.figure')).includes(duration(worst.durationMs)))

  const { x, y, width } = await (await page.$('.u-over')).boundingBox()
  await page.mouse.move(Math.round(x + width * 0.01), Math.round(y + 40))
  await page.mouse.down()
  await page.mouse.move(Math.round(x + width * 0.06), Math.round(y + 40), { steps: 3 })
  await page.mouse.up()
  await page.waitForSelector('#hangs', { hidden: true })
  assert.ok(!(await texts('.figure')).includes(duration(worst.durationMs)))

  await page.click('[name=all]')
  await page.click('[data-thread="1"]')
  assert.deepEqual(await texts('#routes .route'), [`${HOSTILE_SHOWN} job`])
  assert.ok((await texts('.frames title')).some((text) => text.startsWith(HOSTILE_SHOWN)))
  assert.deepEqual(complaints, [])
})
