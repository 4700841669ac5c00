'use strict'

// Finds in a flame graph what a person has typed, or has copied from a report.

const { printable } = require('../../wording/format')
const { ANONYMOUS, labelOf } = require('./flame-tree')
const { shortened } = require('./paths')
const { framesOf } = require('./stacks')

/**
 * @typedef {import('./flame-tree').FlameNode} FlameNode
 * @typedef {import('../../native/detail').SampledTime} SampledTime
 */

/**
 * The frames that have each word in their name or path. A line, as in `login at app.js:8:3`, finds the function that has it.
 * @param {string} query
 * @param {SampledTime} profile
 * @param {string} directory
 */
function matchingFrames (query, { stacks, lines }, directory) {
  const [, text = query, line] = /^(.*?):(\d+)(?::\d+)?\)?$/.exec(query) ?? []
  const words = text.replace(' at ', ' ').split(/[\s()]+/).filter(Boolean).map((word) => shortened(directory, word).toLowerCase())
  const found = stacks.frames.filter(([frame, id]) => {
    // The function around an anonymous one can have the same line.
    if (query.startsWith(`${ANONYMOUS} (`)) return printable(labelOf(frame, lines[id])).toLowerCase().startsWith(query.toLowerCase())
    const named = printable(`${frame.function} ${shortened(directory, frame.file)}`).toLowerCase()
    return words.length > 0 && words.every((word) => named.includes(word)) && (!line || lines[id].includes(Number(line)))
  })
  return new Set(found.map(([frame]) => frame))
}

/**
 * @param {string} query
 * @param {FlameNode} tree
 * @param {{ profile: SampledTime, divisor: number, directory: string }} side what the tree was made from
 * @returns {{ matches: (node: FlameNode) => boolean, value: number }} the value is the time with a match on the stack, folded or not
 */
function searchFlame (query, tree, { profile, divisor, directory }) {
  const frames = matchingFrames(query, profile, directory)
  /** @param {FlameNode} node */
  const hasLabel = (node) => node.name.toLowerCase() === query.toLowerCase() ||
    (node !== tree && !/:\d+$/.test(query) && query !== '' && node.name.toLowerCase().includes(query.toLowerCase()))
  /** @param {number} sample */
  const timeOf = (sample) => framesOf(profile.stacks, profile.samples[sample][0]).some((frame) => frames.has(frame)) ? profile.timesMs[sample] / divisor : 0
  /** @type {(node: FlameNode) => number} */
  const valueOf = (node) => hasLabel(node) ? node.value : [...node.samples.map(timeOf), ...node.children.map(valueOf)].reduce((a, b) => a + b, 0)
  return { matches: (node) => hasLabel(node) || [...node.frames.keys()].some((frame) => frames.has(frame)), value: query ? valueOf(tree) : 0 }
}

module.exports = { searchFlame }
