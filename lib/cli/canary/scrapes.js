'use strict'

// Asks Prometheus for what crates/analysis/src/scraped makes a verdict of.

const { groupProcesses } = require('./groups')
const { findOverlap, lengthOf, matchersOf } = require('./overlap')
const { ages, identify, totals } = require('./promql')

const QUERIES_AT_ONCE = 4
/** A process is silent once it has failed this many scrapes in a row. */
const FAILED_SCRAPES = 3

/**
 * @typedef {import('./api').Api} Api
 * @typedef {import('./overlap').Side} Side
 * @typedef {import('../../native/analysis').ScrapedGroup} ScrapedGroup
 */

/**
 * @template Item, Result
 * @param {Item[]} items
 * @param {(item: Item) => Promise<Result>} work
 */
async function mapFewAtOnce (items, work) {
  /** @type {Result[]} */
  const results = []
  for (let start = 0; start < items.length; start += QUERIES_AT_ONCE) {
    results.push(...await Promise.all(items.slice(start, start + QUERIES_AT_ONCE).map(work)))
  }
  return results
}

/** @type {(api: Api, names: string[], side: Side, group: import('./groups').Group, slice: number) => Promise<ScrapedGroup>} */
async function readGroup (api, names, side, { matchers, processes, cuts, bornAt }, slice) {
  const query = totals(names, [...matchersOf(side), ...matchers], slice)
  const found = await api.over(query, { start: cuts[0], end: cuts[cuts.length - 1], step: slice })
  const series = found.map(({ metric, values }) => {
    const byInstant = new Map(values)
    // A status has no series until it is first sent.
    return { ...identify(metric), values: cuts.map((at) => Number(byInstant.get(at) ?? 0)) }
  })
  return { processes, bornAt: bornAt && bornAt * 1000, cuts: cuts.map((at) => at * 1000), series }
}

/**
 * A loop that is blocked for good answers no scrape, so its own figures never show it.
 * @type {(api: Api, side: Side, range: import('./overlap').Range, interval: number) => Promise<number>}
 */
async function countSilent (api, side, range, interval) {
  const failing = `up == 0 and max_over_time(up[${FAILED_SCRAPES * interval}s]) == 0`
  const [silent] = await api.at(`count(last_over_time(${ages(matchersOf(side))}[${lengthOf(range)}]) and on (job, instance) (${failing}))`, range.to)
  return Number(silent?.value[1] ?? 0)
}

/**
 * @param {Api} api
 * @param {Side[]} sides
 * @param {{ range: import('./overlap').Range, warmup: number, names: string[] }} wanted in seconds
 * @returns {Promise<import('../../native/analysis').Scrapes>}
 */
async function readScrapes (api, sides, { range, warmup, names }) {
  const { slices: { start, end, step: slice }, step, interval } = await findOverlap(api, sides, range)
  const read = []
  for (const side of sides) {
    const seen = await api.over(`last_over_time(${ages(matchersOf(side))}[${step}s])`, { start: start - slice + step, end, step })
    const { groups, restarts } = groupProcesses(seen, { step, slice, warmup })
    read.push({
      groups: await mapFewAtOnce(groups, (group) => readGroup(api, names, side, group, slice)),
      health: { targets: seen.length, restarts, silent: await countSilent(api, side, { from: start - slice, to: range.to }, interval) },
    })
  }
  return { from: start * 1000, to: Math.min(end, range.to) * 1000, sliceMs: slice * 1000, sides: read }
}

module.exports = { readScrapes }
