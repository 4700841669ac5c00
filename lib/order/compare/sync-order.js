'use strict'

// Synchronous calls that changed places. They wait for nothing, so only their order after one cause can be compared.

const { reordered } = require('./concurrency')
const { FINISH, follows, groupBy } = require('./entries')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('./types').Stage} Stage */

/**
 * Numbers each call by its cause, its name and its place among that cause's calls of the name.
 * @param {Stage} stage
 * @param {Map<string, number>} numbers shared by both traces
 */
function lineagesOf (stage, numbers) {
  /** @type {Map<Entry, number>} */
  const lineages = new Map()
  const counts = new Map()
  for (const entry of stage.entries.filter(({ released }) => released >= stage.from)) {
    const cause = !entry.cause || entry.released === stage.from ? 'start' : lineages.get(entry.cause) ?? entry.cause.name
    const siblings = `${cause} ${entry.name}`
    counts.set(siblings, (counts.get(siblings) ?? 0) + 1)
    const key = `${siblings} ${counts.get(siblings)}`
    if (!numbers.has(key)) numbers.set(key, numbers.size)
    lineages.set(entry, Number(numbers.get(key)))
  }
  return lineages
}

/** @type {(before: Stage, after: Stage) => import('../../../order').Difference[]} */
function syncCallsReordered (before, after) {
  const numbers = new Map()
  const beforeLineages = lineagesOf(before, numbers)
  const afterEntries = new Map([...lineagesOf(after, numbers)].map(([entry, lineage]) => [lineage, entry]))
  const pairs = [...beforeLineages].flatMap(([was, lineage]) => {
    const is = afterEntries.get(lineage)
    return is && !was.async && !is.async && was.name !== FINISH ? [{ was, is }] : []
  })
  return [...groupBy(pairs, ({ was }) => was.cause).values()].flatMap((siblings) => siblings.slice(1).flatMap((second, index) => {
    const first = siblings[index]
    const isReversed = first.was.name !== second.was.name && follows(first.is, second.is) && follows(second.was, first.was)
    return isReversed ? [reordered([first.was, second.was], [second.is, first.is])] : []
  }))
}

module.exports = { syncCallsReordered }
