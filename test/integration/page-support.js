'use strict'

// Headless browsers and real input for them, for the page's tests and for scripts/picture.js.

const fs = require('node:fs')
const path = require('node:path')
const { chromium } = require('playwright-core')
const { runLoad, startService } = require('../../examples/sso/harness')
const { readComparison } = require('../../lib/cli/recordings')

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]
const NO_FIREFOX = 'firefox-esr is missing: run .ci/install'
const NO_CHROMIUM = 'chromium is missing: run .ci/install'

const directories = (process.env.PATH ?? '').split(path.delimiter)
const onPath = (/** @type {string} */ name) => directories.map((directory) => path.join(directory, name)).find(fs.existsSync)
const [executablePath, firefoxPath] = ['chromium', 'firefox-esr'].map(onPath)

/** Test options that skip without Chromium, except in CI, where the test then fails. */
const needsChromium = { skip: !executablePath && process.env.CI !== 'true' && NO_CHROMIUM }
const needsFirefox = { skip: !firefoxPath && process.env.CI !== 'true' && NO_FIREFOX }

function launchChromium () {
  if (!executablePath) throw new Error(NO_CHROMIUM)
  return chromium.launch({ executablePath, args: FLAGS })
}

/** With Puppeteer, since Playwright cannot drive Debian's Firefox. */
function launchFirefox () {
  if (!firefoxPath) throw new Error(NO_FIREFOX)
  return require('puppeteer-core').launch({ browser: 'firefox', executablePath: firefoxPath })
}

/**
 * Records the example service before and after its refactor, and compares the two.
 * @param {string} directory for the recordings
 * @param {number} seconds of load on each side
 * @returns {Promise<import('../../lib/native/analysis').Compared>}
 */
async function compareExample (directory, seconds) {
  const recordings = []
  for (const style of /** @type {const} */ (['callbacks', 'await'])) {
    const record = path.join(directory, `${style}.ndjson`)
    const service = await startService({ style, loopscope: { record, recordIntervalMs: 500 } })
    await runLoad({ port: service.port, seconds }).finally(() => service.stop())
    recordings.push([record])
  }
  return readComparison(recordings[0], recordings[1])
}

module.exports = { needsChromium, needsFirefox, launchChromium, launchFirefox, compareExample }
