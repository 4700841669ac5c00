'use strict'

// The page of an Express service with inline handlers, a lost request, an alert, and a worker thread that hangs.

const assert = require('node:assert/strict')
const http = require('node:http')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { readReport } = require('../../lib/cli/recordings')
const { reportPage } = require('../../lib/report/page')
const { edited } = require('../fixtures/recording-v1')
const { project, startNode, tempDir } = require('../support/child')
const { chart, checkPage, heights } = require('./page-checks')
const { launchChromium, needsChromium } = require('./page-support')

const SERVER = `const loopscope = require('loopscope')
const { Worker, isMainThread } = require('node:worker_threads')
const alerts = isMainThread ? [{ name: 'long', metric: 'busy.maxMs', above: 400, windowMs: 6000, forMs: 3500 }] : []
loopscope.start({ record: process.env.RECORD + isMainThread, recordIntervalMs: 200, hangAfterMs: 700, hangOutput: null, alerts })
const wait = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
function work(ms) { for (const end = Date.now() + ms; Date.now() < end;); }
function serve(app) {
  app.get('/light', (req, res) => {
    work(10)
    res.end()
  })
  app.get('/middle', (req, res) => {
    work(20)
    res.end()
  })
  app.get('/heavy', (req, res) => {
    work(30)
    res.end()
  })
  app.get('/export', function exportAll(req, res) { wait(500), res.end() })
  app.get('/lost', (req, res) => { if (req.query.answer) res.end() })
  app.get('/stop', () => process.exit())
  const server = app.listen(0, '127.0.0.1', () => console.log(server.address().port))
  loopscope.on('alert', () => console.log('alert'))
  new Worker(__filename)
}
if (isMainThread) serve(require('express')())
else setTimeout(function stuckInWorker() { wait(1500), setTimeout(() => {}, 300) }, 1000)
`
const lineOf = (text) => SERVER.split('\n').findIndex((line) => line.includes(text)) + 1

async function recordService() {
  const record = path.join(tempDir(), 'main-')
  const app = startNode(['server.js'], { cwd: project({ 'server.js': SERVER }), env: { RECORD: record } })
  await app.until(() => app.stdout.includes('\n'))
  const send = (route) => http.get({ host: '127.0.0.1', port: parseInt(app.stdout), path: route, headers: { 'x-request-id': `id-of${route}` } })
  const get = (route) => new Promise((resolve) => send(route).on('response', (response) => resolve(response.resume())).on('error', resolve))
  const serveSome = async () => { for (const route of ['/light', '/middle', '/heavy']) await get(route) }
  await get('/lost?answer=yes')
  const lost = send('/lost').on('error', () => {})
  await get('/export')
  while (!app.stdout.includes('alert')) await serveSome()
  const lostUntil = Date.now()
  lost.destroy()
  for (let round = 0; round < 10; round++) await serveSome()
  await get('/stop')
  await app.result()
  return { files: [`${record}true`, `${record}false`], lostUntil }
}

const pageOf = (files) => reportPage(readReport(files, {}, { withDetail: true }))
const finding = (page, text) => page.locator('#findings li', { hasText: text })
const chosenThread = (page) => page.locator('#selector option:checked').innerText()

async function searched(page, query) {
  await page.getByLabel('Search').fill(query)
  return page.locator('.matches').innerText()
}

async function readOut(page, label) {
  await page.locator(`.frames g[name="${label}"]`).first().dispatchEvent('mouseover')
  return page.locator('.frame-readout').innerText()
}

describe('the page of a service', needsChromium, () => {
  let browser, service, html
  before(async () => {
    service = await recordService()
    html = pageOf(service.files)
    browser = await launchChromium()
  })
  after(() => browser?.close())

  test('inline handlers are a frame each, found by label or by any of their lines', () => checkPage(browser, html, async (page) => {
    const times = []
    for (const route of ['/light', '/middle', '/heavy']) {
      const line = lineOf(`'${route}'`)
      const label = `<anonymous> (server.js:${line})`
      const found = await searched(page, label)
      const [amount] = /^.* of busy time/.exec(found)
      assert.ok((await readOut(page, label)).includes(amount), found)
      for (const query of [`server.js:${line + 1}`, `<anonymous> at server.js:${line + 1}:5`]) assert.equal(await searched(page, query), found)
      times.push(parseFloat(/[\d.]+%/.exec(found)))
    }
    assert.ok(times[0] < times[2], String(times))
    assert.match(await searched(page, 'server.js:999'), /^Nothing/)
  }))

  test('search finds every label that is drawn', () => checkPage(browser, html, async (page) => {
    for (const fold of [true, false]) {
      await page.getByLabel('Fold dependencies').setChecked(fold)
      const missed = await page.locator('.flame').evaluate((card) => {
        const search = card.querySelector('[name=search]')
        return [...new Set([...card.querySelectorAll('.frames g')].map((frame) => frame.getAttribute('name')))].slice(0, 40).filter((label) => {
          Object.assign(search, { value: label }).dispatchEvent(new Event('input'))
          return !/has a match/.test(card.querySelector('.matches').textContent)
        })
      })
      assert.deepEqual(missed, [])
    }
  }))

  test('a function has one share, in the opening, the hotspots and the flame graph', () => checkPage(browser, html, async (page) => {
    const [, heaviest] = /own time is (\S+) of all busy time/.exec(await page.locator('#findings').innerText())
    assert.ok((await page.locator('#hotspots .facts').first().innerText()).includes(heaviest))
    const [share] = /[\d.]+%/.exec(await page.locator('#hotspots summary', { hasText: /^\s*work / }).textContent())
    assert.ok((await readOut(page, 'work')).includes(`, ${share} of busy time.`))
    assert.ok((await searched(page, `work server.js:${lineOf('function work')}`)).includes(`, ${share} of busy time`))
  }))

  test('figures that can differ have different names', () => checkPage(browser, html, async (page) => {
    const text = (selector) => page.locator(selector).first().innerText()
    assert.match(await text('#blockers'), /more than its hotspot[^]*Held the loop/)
    assert.match(await text('#hotspots'), /not your other functions[^]*Own time/)
    const begun = Number(/(\d+) requests begun/.exec(await text('.tiles'))[1])
    assert.match(await text('#routes thead'), /Requests ended/)
    const ended = await page.locator('#routes td[data-label="Requests ended"]').allInnerTexts()
    assert.equal(ended.reduce((sum, count) => sum + Number(count), 0), begun - 1, 'the request that stopped it never ended')
    assert.deepEqual((await text('main')).match(/start-up.*loop began|start-up/gi), ['start-up before the loop began'])
  }))

  test('a zoom to an alert has its process and its cause, also where the recording does not say how far the rule looked back', async () => {
    const older = edited(service.files[0], (line) => line.alerts?.forEach((alert) => delete alert.lookbackMs))
    const [{ firedAt, lookbackMs }] = readReport(service.files).alerts
    assert.ok(lookbackMs >= 4000 && lookbackMs < 15_000, String(lookbackMs))
    for (const each of [html, pageOf([older, service.files[1]])]) {
      await checkPage(browser, each, async (page) => {
        const stall = Number(await page.locator('#stalls .entry', { hasText: 'exportAll' }).locator('[data-to]').getAttribute('data-to'))
        assert.ok(stall < firedAt + 1000, 'the cause lies well before the alert')
        await finding(page, '1 alert fired').getByRole('button', { name: 'Zoom to it' }).click()
        assert.match(await chosenThread(page), /^(?!.*thread).*pid \d+/)
        assert.match(await finding(page, 'stalled').innerText(), /serving GET \/export, in (wait|exportAll)/)
        assert.match(await page.locator('#alerts').textContent(), /Worst blocker: (exportAll|wait|work)/)
      })
    }
  })

  test("a worker's hang is told, zoomed to, and in its own thread only", () => checkPage(browser, html, async (page) => {
    assert.match(await finding(page, 'hung').innerText(), /thread 1 hung for at least .* It went on afterwards/)
    await finding(page, 'hung').getByRole('button', { name: 'Zoom to it' }).click()
    assert.match(await page.locator('#hangs').textContent(), /stuckInWorker/)
    await page.locator('#processes').getByRole('button', { name: 'thread 1' }).click()
    assert.ok((await heights(chart(page, 'Lag over time'), 'hang')).some((height) => height > 0.98))
    assert.equal(await page.locator('#routes .route, #alerts').count(), 0)
    await page.locator('#selector select').selectOption({ index: 1 })
    assert.equal(await page.locator('#hangs').count(), 0)
  }))

  test('a selection has the requests that were open at its end', () => checkPage(browser, html, async (page) => {
    assert.equal(await finding(page, 'no answer').count(), 0)
    await page.getByLabel('To', { exact: true }).fill(new Date(service.lostUntil - 1000).toJSON())
    await page.keyboard.press('Enter')
    assert.match(await finding(page, 'no answer').innerText(), /^1 request had no answer by .* on GET \/lost, open for .* \(request id-of\/lost\)/)
    assert.equal(await page.locator('#outcomes tr', { hasText: 'GET /lost' }).locator('[data-label=Open]').innerText(), '1')
  }))
})
