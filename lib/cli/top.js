'use strict'

const { loadAnalyser } = require('../native/binding')
const { topText } = require('../report/text/top')
const { print } = require('./output')
const { showUntilQuit } = require('./screen')

const REFRESH_MS = 1000
const PLAIN = { columns: 80, rows: Infinity }

/** @param {import('./arguments').Top} command */
async function top ({ paths, once }) {
  const analyser = loadAnalyser()
  const follower = analyser.follow(paths)
  /** @param {{ columns: number, rows: number }} size */
  function render (size) {
    const now = Date.now()
    return topText(JSON.parse(analyser.pollFollower(follower, now)), now, size)
  }
  if (!once && process.stdout.isTTY && process.env.TERM !== 'dumb') return showUntilQuit(render, REFRESH_MS)
  await print(render(PLAIN))
  return 0
}

module.exports = { top }
