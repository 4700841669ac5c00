'use strict'

// Prometheus has no stacks, but it has the time of each function that keeps blocking.

const path = require('node:path')
const { matchersOf } = require('./overlap')
const { ages, selector } = require('./promql')

/** As for recordings: the least share of time that is no hiccup, and the factor by which a blocker has grown. */
const LEAST_SHARE = 0.002
const GROWTH = 3

/**
 * @param {import('./api').Api} api
 * @param {import('./overlap').Side[]} sides
 * @param {import('./overlap').Range} range
 * @returns {Promise<import('../../native/analysis').Finding[]>} the function that gained the most, if any did
 */
async function grownBlocker (api, sides, { from, to }) {
  const length = `[${Math.max(Math.ceil(to - from), 1)}s]`
  const [before, after] = await Promise.all(sides.map(async (side) => {
    const blocked = `sum by (function, file) (increase(${selector(['loopscope_blocker_seconds_total'], matchersOf(side))}${length}))`
    const found = await api.at(`${blocked} / scalar(sum(increase(${ages(matchersOf(side))}${length})) / 1e6)`, to)
    return found.map(({ metric, value }) => ({ name: metric.function, file: path.basename(metric.file ?? ''), share: Number(value[1]) }))
  }))
  // A port may move a function to another file.
  const shareBefore = (/** @type {string} */ name) => before.reduce((sum, old) => sum + (old.name === name ? old.share : 0), 0)
  return after
    .map(({ name, file, share }) => ({ kind: 'exportedBlocker', name, file, shares: [shareBefore(name), share] }))
    .filter(({ shares }) => shares[1] >= Math.max(LEAST_SHARE, GROWTH * shares[0]))
    .sort((a, b) => b.shares[1] - a.shares[1])
    .slice(0, 1)
}

module.exports = { grownBlocker }
