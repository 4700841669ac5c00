'use strict'

// Reads the stack tables of crates/analysis/src/recording/stack_table.rs.

/**
 * @typedef {import('../../native/detail').StackTable} StackTable
 * @typedef {import('../../native/detail').StackId} StackId
 */

/**
 * Innermost first, each with the number of its function.
 * @param {StackTable} table
 * @param {StackId} stack
 */
function numberedFrames ({ frames, nodes }, stack) {
  const found = []
  for (let node = stack; node !== null; node = nodes[node][0]) found.push(frames[nodes[node][1]])
  return found
}

/** @type {(table: StackTable, stack: StackId) => import('loopscope').Frame[]} */
const framesOf = (table, stack) => numberedFrames(table, stack).map(([frame]) => frame)

module.exports = { numberedFrames, framesOf }
