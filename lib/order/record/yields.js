'use strict'

// Counts the yields that a flow makes in a row, with no watched call between them.

/** @typedef {import('./types').Context} Context */

/** How many turns unwatched I/O takes is a matter of timing, so it is not counted. @param {object} resource */
function isYield (resource) {
  return ['Immediate', 'Timeout'].includes(resource.constructor?.name)
}

/**
 * @param {Context} context where the resource was made
 * @param {object} resource what the loop is about to run
 * @returns {Context['yields']}
 */
function countYield ({ flows, inside, after, yields }, resource) {
  if (inside || !isYield(resource)) return yields
  const count = (yields?.after === after ? yields.count : 0) + 1
  for (const flow of flows) flow.yields.set(after, Math.max(count, flow.yields.get(after) ?? 0))
  return { after, count }
}

module.exports = { countYield }
