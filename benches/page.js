'use strict'

// node benches/page.js [--intervals 432000] [--keep FILE]
//
// Makes the page of a day of 50 processes, and opens it in Chromium. Exits 1 if a target is missed.
// The recordings take up to 10 GB of the temporary directory while it runs.

const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { pathToFileURL } = require('node:url')
const { parseArgs } = require('node:util')
const { launchChromium } = require('../test/integration/page-support')
const { LOAD_SECONDS, PROCESSES, recordExample, writeFleet } = require('./merge/fleet')
const { temporaryDirectory } = require('./support/monitoring')
const { megabytes, printMachine, printRows, progress, whole } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')

const DAY = 432_000
const MOST_BYTES = 10e6
const MOST_OPENING_MS = 2000
const OPENINGS = 5

/** @type {(values: number[]) => number} */
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1]

/**
 * Milliseconds from navigation until all is drawn, and for a zoom to the worst stall.
 * @param {import('playwright-core').Browser} browser
 * @param {string} file
 */
async function open (browser, file) {
  const page = await browser.newPage()
  await page.goto(pathToFileURL(file).href, { waitUntil: 'commit' })
  const times = await page.evaluate(async () => {
    const { document, requestAnimationFrame } = globalThis
    const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))
    while (document.querySelector('main')?.ariaBusy !== 'false') await painted()
    await painted()
    const openMs = performance.now()
    document.querySelector('[data-from]')?.dispatchEvent(new Event('click', { bubbles: true }))
    await painted()
    return { openMs, zoomMs: performance.now() - openMs }
  })
  await page.close()
  return times
}

runScript(async () => {
  const { values } = parseArgs({ options: { intervals: { type: 'string', default: String(DAY) }, keep: { type: 'string' } } })
  const intervals = positiveInteger('intervals', values.intervals)
  if (intervals % PROCESSES !== 0 || intervals > DAY) {
    throw new RangeError(`--intervals must be a multiple of ${PROCESSES} up to ${DAY}; got ${intervals}`)
  }
  // Unlike death by a signal, an exit removes the temporary files.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2))

  printMachine()
  progress(`Recording the example under load for ${LOAD_SECONDS} s, then writing ${whole(intervals)} intervals`)
  // Many different intervals, most of them with stalls, make for the largest page.
  const samples = await recordExample({ recordIntervalMs: 500, stallThresholdMs: 3 })
  const { directory, bytes } = await writeFleet(samples, intervals)
  const file = path.resolve(values.keep ?? path.join(temporaryDirectory(), 'day.html'))
  progress(`Making the page of ${megabytes(bytes)}`)
  const began = performance.now()
  execFileSync(process.execPath, [require.resolve('../bin/loopscope.js'), 'report', directory, '--html', file], { stdio: 'ignore' })
  const seconds = (performance.now() - began) / 1000

  const browser = await launchChromium()
  const times = []
  try {
    for (let count = 0; count < OPENINGS; count++) times.push(await open(browser, file))
  } finally {
    await browser.close()
  }
  const [{ size }, openMs] = [fs.statSync(file), median(times.map((each) => each.openMs))]
  const rows = [
    { measure: `Time to make the page of ${whole(intervals)} intervals (${megabytes(bytes)})`, ours: `${seconds.toFixed(1)} s` },
    { measure: 'Size', ours: megabytes(size), target: `under ${megabytes(MOST_BYTES)}`, met: size < MOST_BYTES },
    { measure: `Time to open, median of ${OPENINGS}`, ours: `${whole(openMs)} ms`, target: `${whole(MOST_OPENING_MS)} ms`, met: openMs <= MOST_OPENING_MS },
    { measure: 'Time to zoom to the worst stall', ours: `${whole(median(times.map((each) => each.zoomMs)))} ms` },
  ]
  printRows(rows)
  if (rows.some(({ met }) => met === false)) process.exitCode = 1
})
