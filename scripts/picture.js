'use strict'

// Retakes docs/report.png: the top of the HTML page for the example service's refactor. Run it on a quiet machine.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { comparisonPage } = require('../lib/report/page')
const { compareExample, launchChromium } = require('../test/integration/page-support')

const PICTURE = path.join(__dirname, '..', 'docs', 'report.png')
const SECONDS_A_SIDE = 15
const WIDTH = 1120
const MARGIN = 8

/** @param {string} html */
async function photograph (html) {
  const browser = await launchChromium()
  try {
    const page = await browser.newPage({ viewport: { width: WIDTH, height: 800 } })
    await page.setContent(html)
    await page.waitForSelector('main[aria-busy=false]')
    const lastShown = page.locator('#changes .card').first()
    const height = MARGIN + await lastShown.evaluate((card) => card.getBoundingClientRect().bottom)
    await page.screenshot({ path: PICTURE, fullPage: true, clip: { x: 0, y: 0, width: WIDTH, height } })
  } finally {
    await browser.close()
  }
}

async function main () {
  console.log(`Recording the example for ${SECONDS_A_SIDE} s in each of two styles`)
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-'))
  const compared = await compareExample(directory, SECONDS_A_SIDE).finally(() => {
    fs.rmSync(directory, { recursive: true })
  })
  const { verdict, summary } = compared.comparison
  if (verdict !== 'regressed') throw new Error(`The verdict was ${verdict}; is the machine busy? ${summary.join(' ')}`)
  await photograph(comparisonPage(compared))
  console.log(`Wrote ${path.relative('.', PICTURE)}, ${Math.ceil(fs.statSync(PICTURE).size / 1000)} kB`)
}

main()
