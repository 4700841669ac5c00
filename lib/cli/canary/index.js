'use strict'

const { loadAnalyser } = require('../../native/binding')
const { wordedComparison } = require('../../wording/findings')
const { showComparison } = require('../compare')
const { refuseRecording } = require('../html')
const { readComparison } = require('../recordings')
const { fetchSources } = require('../sources')
const { connect } = require('./api')
const { grownBlocker } = require('./blockers')
const { readScrapes } = require('./scrapes')

const USUAL_RANGE_MS = 30 * 60_000
const DAY_MS = 86_400_000

/** @typedef {import('../arguments').Canary} Canary */

/**
 * A time of day is the latest one up to `latest`.
 * @type {(bound: import('../time').Bound, latest: number) => number}
 */
const instantOf = (bound, latest) => 'at' in bound ? bound.at : latest - (latest - bound.timeOfDay) % DAY_MS

/** @param {import('../time').Bounds} bounds */
function rangeInSeconds ({ since, until }) {
  const now = Date.now()
  const to = until ? Math.min(instantOf(until, now), now) : now
  const from = since ? instantOf(since, to) : to - USUAL_RANGE_MS
  if (from >= to) throw new Error(`--since is not before ${until ? '--until' : 'now'}`)
  return { from: from / 1000, to: to / 1000 }
}

/** @type {(url: URL, command: Canary) => Promise<{ comparison: import('../../native/analysis').Comparison }>} */
async function fromPrometheus (url, { sides, where, bounds, warmupMs, limits }) {
  const analyser = loadAnalyser()
  /** @type {import('./promql').Matcher[]} */
  const matchers = [...new Map(where).keys()].map((label) => [label, where.filter(([own]) => own === label).map(([, value]) => value)])
  const [api, selected] = [connect(url, process.env), sides.map(([label, value]) => ({ label, value, where: matchers }))]
  const scrapes = await readScrapes(api, selected, { range: rangeInSeconds(bounds), warmup: (warmupMs ?? 0) / 1000, names: analyser.scrapedNames() })
  /** @type {import('../../native/analysis').FoundComparison} */
  const found = JSON.parse(analyser.compareScrapes(JSON.stringify(scrapes), JSON.stringify({ warmupMs, limits })))
  if (found.changes.some(({ route, decides, verdict }) => route === null && decides && verdict === 'regressed')) {
    found.summary.unshift(...await grownBlocker(api, selected, { from: scrapes.from / 1000, to: scrapes.to / 1000 }))
  }
  return { comparison: wordedComparison(found) }
}

/** @param {Canary} command */
async function fromRecordings ({ paths, sides, where, bounds, warmupMs, limits }) {
  const sources = await fetchSources(paths)
  const [stable, canary] = sides.map((label) => ({ sources, where: [...where, label], bounds }))
  return readComparison(stable, canary, { warmupMs, limits, fleet: {} })
}

/** @param {Canary} command */
async function canary (command) {
  if (command.html) refuseRecording(command.html)
  const compared = await (command.prometheus ? fromPrometheus(command.prometheus, command) : fromRecordings(command))
  compared.comparison.evidence.labels = command.sides.map((label) => label.join('='))
  return showComparison(compared, command)
}

module.exports = { canary }
