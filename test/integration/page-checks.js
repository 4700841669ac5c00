'use strict'

// What the page's tests have in common.

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { pathToFileURL } = require('node:url')
const { tempDir } = require('../support/child')

const HOSTILE = '</script><!--<img src=x onerror=alert(1)>"\'$&$`&lt;\u202egnp.js'
const HOSTILE_SHOWN = HOSTILE.replace('\u202e', '\\u202e')

/** Opens the page from a file, and holds every page to the same standard before the test's own `check`. */
async function checkPage(browser, html, check, contextOptions) {
  const file = path.join(tempDir(), 'report.html')
  fs.writeFileSync(file, html)
  const page = await browser.newPage(contextOptions)
  const [complaints, requests] = [[], []]
  page.on('console', (message) => complaints.push(message.text()))
  page.on('pageerror', (error) => complaints.push(error.stack))
  page.on('dialog', (dialog) => complaints.push(dialog.message()) && dialog.dismiss())
  page.on('request', (request) => requests.push(request.url()))
  try {
    await page.goto(pathToFileURL(file).href)
    await page.waitForSelector('main[aria-busy=false]')
    assert.equal(await page.locator('canvas').count(), await page.locator('figure').count())
    assert.doesNotMatch(await page.locator('main').textContent(), /NaN|undefined|Infinity|null|false|\[object/)
    await check(page, complaints)
    assert.deepEqual(complaints, [])
    assert.deepEqual(requests.filter((url) => url.split('#')[0] !== pathToFileURL(file).href), [])
  } finally {
    await page.close()
  }
}

const chart = (page, title) => page.locator('figure').filter({ has: page.getByText(title, { exact: true }) })
const tile = (page, name) => page.locator('.tiles > div', { hasText: name }).first().locator('.figure')

/** For each column of a chart's plotting area that has the colour, how high it reaches, from 0 to 1; else null. */
function heights(figure, color) {
  return figure.evaluate((element, color) => {
    const canvas = element.querySelector('canvas')
    const { offsetLeft, offsetTop, offsetWidth: width, offsetHeight: height } = element.querySelector('.u-over')
    // Chromium warns in the console when a canvas is read twice, so this reads a copy.
    const copy = new globalThis.OffscreenCanvas(canvas.width, canvas.height).getContext('2d')
    copy.drawImage(canvas, 0, 0)
    const { data } = copy.getImageData(offsetLeft, offsetTop, width, height + 1)
    const hex = globalThis.getComputedStyle(element).getPropertyValue(`--${color}`)
    const wanted = hex.match(/\w\w/g).map((pair) => parseInt(pair, 16))
    const matches = (at) => data[at + 3] > 64 && wanted.every((value, index) => Math.abs(data[at + index] - value) < 8)
    return Array.from({ length: width }, (_, x) => {
      for (let y = 0; y <= height; y++) if (matches(4 * (y * width + x))) return 1 - y / height
      return null
    })
  }, color)
}

const shareDrawn = (columns) => columns.filter((height) => height !== null).length / columns.length

async function assertDrawn(figure, color, least = 0.8) {
  const share = shareDrawn(await heights(figure, color))
  assert.ok(share > least, `${color} covers ${share} of the width of ${await figure.innerText()}`)
}

/** Whether a figure on the page is `value`, to the three digits that are shown. */
function assertShows(text, value) {
  const shown = Number(text.replaceAll(',', '').match(/[\d.]+/)[0])
  assert.ok(Math.abs(shown - value) <= value * 0.006 + 1e-6, `${text} for ${value}`)
}

/** With everything unfolded. */
async function assertAccessible(page) {
  await page.evaluate(require('axe-core').source)
  const violations = await page.evaluate(async () => {
    for (const details of globalThis.document.querySelectorAll('details')) details.open = true
    const { violations } = await globalThis.axe.run({ preload: false, resultTypes: ['violations'] })
    return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)
  })
  assert.deepEqual(violations, [])
}

module.exports = { HOSTILE, HOSTILE_SHOWN, checkPage, chart, tile, heights, shareDrawn, assertDrawn, assertShows, assertAccessible }
