'use strict'

// Finds when both versions ran, and how finely that time can be sliced. Times are in seconds.

const { instant } = require('../../wording/format')
const { ages, legal } = require('./promql')

const PROBES = 500
const SLICES = 16
const STEPS_IN_A_SLICE = 8
/** Assumed until a process has been scraped twice. */
const USUAL_SCRAPE_INTERVAL = 15
const MOST_LISTED = 8

/**
 * @typedef {import('./api').Api} Api
 * @typedef {{ label: string, value: string, where: import('./promql').Matcher[] }} Side
 * @typedef {{ from: number, to: number }} Range
 */

/** @type {(side: Side) => import('./promql').Matcher[]} */
const matchersOf = ({ label, value, where }) => [[label, [value]], ...where]

/** @type {(range: Range) => string} */
const lengthOf = ({ from, to }) => `${Math.ceil(to - from)}s`
/** @type {(range: Range) => string} */
const between = ({ from, to }) => `from ${instant(from * 1000)} to ${instant(to * 1000)} UTC`

/**
 * Caches in front of Prometheus move a query to multiples of its step, so it is put there.
 * @type {(range: Range, step: number) => import('./api').Grid}
 */
const gridOver = ({ from, to }, step) => ({ start: Math.ceil(from / step) * step, end: Math.ceil(to / step) * step, step })

/** @type {(values: string[]) => string} */
const listed = (values) => values.slice(0, MOST_LISTED).join(', ') + (values.length > MOST_LISTED ? ' and more' : '')

/** @type {(api: Api, label: string, matchers: import('./promql').Matcher[], range: Range) => Promise<string[]>} */
async function valuesOf (api, label, matchers, range) {
  const found = await api.at(`count by (${legal(label)}) (last_over_time(${ages(matchers)}[${lengthOf(range)}]))`, range.to)
  return found.map(({ metric }) => metric[legal(label)] ?? '').sort()
}

/**
 * Names the first label that leaves nothing.
 * @type {(api: Api, side: Side, range: Range) => Promise<Error>}
 */
async function noMatch (api, { label, value, where }, range) {
  /** @type {import('./promql').Matcher[]} */
  const matchers = [...where, [label, [value]]]
  for (const [index, [name, wanted]] of matchers.entries()) {
    const found = await valuesOf(api, name, matchers.slice(0, index), range)
    if (found.length === 0) break
    if (wanted.some((each) => found.includes(each))) continue
    const others = found.some(Boolean) ? `found ${listed(found.filter(Boolean))}` : `none has the label ${name}`
    return new Error(`no process has ${name}=${wanted.join(' or ')} ${between(range)}; ${others}`)
  }
  return new Error(`Prometheus has no loopscope metrics ${between(range)}`)
}

/** @type {(api: Api, side: Side, range: Range) => Promise<void>} */
async function refuseSeveralServices (api, side, range) {
  if (side.where.some(([name]) => name === 'service')) return
  const services = await valuesOf(api, 'service', matchersOf(side), range)
  const [label, found] = services.some(Boolean) ? ['service', services] : ['job', await valuesOf(api, 'job', matchersOf(side), range)]
  if (found.length > 1 && !side.where.some(([name]) => name === label)) {
    throw new Error(`${side.label}=${side.value} matches more than one ${label} (${listed(found)}); choose with --where ${label}=NAME`)
  }
}

/**
 * From the later first scrape to the earlier last one, so `from` is after `to` if they never ran together.
 * @type {(api: Api, sides: Side[], range: Range) => Promise<Range>}
 */
async function sharedRange (api, sides, range) {
  const step = Math.ceil((range.to - range.from) / PROBES)
  const seen = []
  for (const side of sides) {
    const [series] = await api.over(`count(last_over_time(${ages(matchersOf(side))}[${step}s]))`, gridOver(range, step))
    if (!series) throw await noMatch(api, side, range)
    seen.push(series.values.map(([at]) => at))
  }
  const from = Math.max(range.from, ...seen.map((instants) => instants[0] - step))
  const to = Math.min(range.to, ...seen.map((instants) => instants[instants.length - 1]))
  const margin = SLICES * step
  const isCoarse = step > USUAL_SCRAPE_INTERVAL && from < to && to - from < margin
  return isCoarse ? sharedRange(api, sides, { from: Math.max(range.from, from - margin), to: Math.min(range.to, to + margin) }) : { from, to }
}

/** @type {(api: Api, side: Side, range: Range) => Promise<number | undefined>} */
async function scrapeInterval (api, side, range) {
  const [median] = await api.at(`quantile(0.5, idelta(${ages(matchersOf(side))}[${lengthOf(range)}])) / 1e6`, range.to)
  return median && Math.max(1, Math.round(Number(median.value[1])))
}

/**
 * @param {Api} api
 * @param {Side[]} sides
 * @param {Range} asked
 * @returns {Promise<{ slices: import('./api').Grid, step: number, interval: number }>} `step` divides a slice, to find restarts within it
 */
async function findOverlap (api, sides, asked) {
  const { from, to } = await sharedRange(api, sides, asked)
  for (const side of sides) await refuseSeveralServices(api, side, asked)
  const intervals = await Promise.all(sides.map((side) => scrapeInterval(api, side, asked)))
  const interval = Math.max(...intervals.map((each) => each ?? 0)) || USUAL_SCRAPE_INTERVAL
  if (from - to > 2 * interval) {
    const names = sides.map(({ label, value }) => `${label}=${value}`).join(' and ')
    throw new Error(`${names} did not run side by side: one has no scrape after ${instant(to * 1000)}, and the other none before ${instant(from * 1000)} UTC`)
  }
  const least = Math.max((to - from) / SLICES, interval)
  const step = Math.ceil(least / STEPS_IN_A_SLICE)
  return { slices: gridOver({ from, to: Math.max(from, to) }, step * Math.ceil(least / step)), step, interval }
}

module.exports = { findOverlap, matchersOf, lengthOf }
