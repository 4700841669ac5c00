'use strict'

// Draws a flame graph with d3-flame-graph: of one profile, or of the difference between two.

const { default: flamegraph } = require('d3-flame-graph')
const { interpolateRgb } = require('d3-interpolate')
const { select } = require('d3-selection')
const { duration, percent, printable } = require('../../../wording/format')
const { isOwn, place } = require('../../../wording/frames')
const { busyShare } = require('../../../wording/shares')
const { searchFlame } = require('../flame-search')
const { comparedTimes, flameTree, functionTotals } = require('../flame-tree')
const { shortened } = require('../paths')
const { find, onNewLook, themed } = require('./dom')

/**
 * @typedef {import('../flame-tree').FlameNode} FlameNode
 * @typedef {{ profile: import('../../../native/detail').SampledTime, divisor: number, directory: string, load: Load | null }} FlameSide
 * @typedef {{ elapsedMs: number, waitMs: number }} Load
 * @typedef {{ color: (node: FlameNode) => string, words: (node: FlameNode) => string }} Reading
 * @typedef {{ sides: FlameSide[], unit: string }} FlameData
 * @typedef {{ data: FlameNode, parent: Drawn | null, children?: Drawn[], x0: number, x1: number }} Drawn
 */

const ROW_PIXELS = 20
/** A change of this share of all time has the full colour, so that the noise in small functions stays pale. */
const FULL_CHANGE = 0.1

/**
 * With the line that the application's own function was most often on.
 * @param {FlameNode} node
 * @param {string} directory
 */
function whereIs ({ file, frames }, directory) {
  const [[frame] = []] = [...frames].filter(([each]) => each.line > 0 && isOwn(each)).sort((a, b) => b[1] - a[1])
  return file && ` ${frame ? 'mostly at' : 'in'} ${printable(place(shortened(directory, file), frame?.line ?? 0))}`
}

/**
 * A share is of busy time, like a hotspot's, wherever that is known.
 * @param {FlameSide} side
 * @param {FlameNode} tree
 * @param {string} unit
 * @returns {(value: number) => string}
 */
function amounts ({ load, divisor }, tree, unit) {
  const share = (/** @type {number} */ value) => load ? `${percent(busyShare(load, value * divisor))} of busy time` : `${percent(value / tree.value)} of sampled time`
  return (value) => `${duration(value)}${unit && ` ${unit}`}, ${share(value)}`
}

/**
 * @param {FlameNode} tree
 * @param {(value: number) => string} amount
 * @returns {Reading}
 */
function alone (tree, amount) {
  const [totalOf, colors] = [functionTotals(tree, ({ id }) => id), Object.fromEntries(['own-code', 'dependency', 'runtime'].map((name) => [name, themed(name)]))]
  return {
    color: (node) => colors[node.color],
    words: (node) => node.file && amount(totalOf(node)) !== amount(node.value) ? ` From all callers: ${amount(totalOf(node))}.` : '',
  }
}

/**
 * @param {FlameNode[]} trees before and after
 * @param {string} unit
 * @returns {Reading}
 */
function differences (trees, unit) {
  const [compared, scale] = [comparedTimes(trees), Math.max(...trees.map(({ value }) => value)) * FULL_CHANGE]
  const [same, more, less] = ['same-time', 'more-time', 'less-time'].map(themed)
  return {
    color (node) {
      const [before, after] = compared(node).times
      return interpolateRgb(same, after > before ? more : less)(Math.min(1, Math.abs(after - before) / Math.max(scale, before)))
    },
    words (node) {
      const { times: [before, after], route } = compared(node)
      const whose = route === undefined ? 'From all callers' : `This file's anonymous functions ${route ? `on ${printable(route)}` : 'with no route'}`
      return ` ${whose}: ${duration(before)} before, ${duration(after)} after, ${unit}.`
    },
  }
}

/**
 * The frame that a key moves to.
 * @param {Drawn} from
 * @param {string} key
 */
function neighbour (from, key) {
  const shown = (/** @type {Drawn | null} */ parent) => parent?.children?.filter(({ x0, x1 }) => x1 > x0) ?? []
  const siblings = shown(from.parent)
  const at = siblings.indexOf(from)
  return { ArrowUp: from.parent, ArrowDown: shown(from)[0], ArrowLeft: siblings[at - 1], ArrowRight: siblings[at + 1] }[key] ?? from
}

/**
 * @param {HTMLElement} card
 * @param {FlameData} data
 * @param {AbortSignal} signal for when the card goes
 */
function mountFlame (card, { sides, unit }, signal) {
  const [search, fold, sideChoice] = ['search', 'fold', 'side'].map((name) => find(card, `[name=${name}]`))
  const [frames, readout] = [find(card, '.frames'), find(card, '.frame-readout')]
  const sideIndex = () => Number(sideChoice?.value ?? 0)
  /** @type {any} */
  let graph
  /** @type {Drawn} */
  let current
  /** @type {(node: FlameNode) => string} */
  let describe
  /** @type {FlameNode} */
  let tree
  /** @type {(value: number) => string} */
  let amount
  /** @type {(node: FlameNode) => boolean} */
  let matches

  function runSearch () {
    const query = search.value.trim()
    const found = searchFlame(query, tree, sides[sideIndex()])
    matches = found.matches
    find(card, '.matches').textContent = query && (found.value > 0 ? `${amount(found.value)}, has a match on its stack.` : 'Nothing that was sampled matches.')
  }

  /** @param {Drawn} drawn */
  function moveTo (drawn) {
    current = drawn
    readout.textContent = describe(drawn.data)
    select(frames).selectAll('g').attr('data-current', (/** @type {Drawn} */ each) => each === drawn ? '' : null)
  }

  function draw () {
    const trees = sides.map(({ profile, divisor }) => flameTree(profile, { fold: fold.checked, divisor }))
    const side = sides[sideIndex()]
    tree = trees[sideIndex()]
    amount = amounts(side, tree, unit)
    const [reading, matchColor] = [trees.length > 1 ? differences(trees, unit) : alone(tree, amount), themed('match')]
    describe = (node) => `${node.name}${whereIs(node, side.directory)}: ${amount(node.value)}${
      node.file && node.children.length > 0 ? ', with all that it calls' : ''}.${reading.words(node)}`
    runSearch()
    graph?.destroy()
    graph = flamegraph()
      .width(frames.clientWidth).cellHeight(ROW_PIXELS).inverted(true).minFrameSize(1).transitionDuration(0).resetHeightOnZoom(true)
      .sort((/** @type {Drawn} */ a, /** @type {Drawn} */ b) => b.data.value - a.data.value)
      .setLabelHandler((/** @type {Drawn} */ { data }) => describe(data))
      .setColorMapper((/** @type {Drawn} */ { data }) => matches(data) ? matchColor : reading.color(data))
      .onHover(moveTo).onClick(moveTo)
    select(frames).datum(tree).call(graph)
    // New frames grow slowly whatever the transition's duration, unless an update overtakes them.
    graph.update()
    find(frames, 'svg').ariaHidden = 'true'
    moveTo(select(frames).datum())
  }

  frames.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') graph.zoomTo(current)
    else if (event.key === 'Escape') graph.resetZoom()
    else if (event.key.startsWith('Arrow')) moveTo(neighbour(current, event.key))
    else return
    event.preventDefault()
    frames.querySelector('[data-current]')?.scrollIntoView({ block: 'nearest' })
  })
  search.addEventListener('input', () => {
    runSearch()
    graph.update()
  })
  for (const control of [fold, sideChoice]) control?.addEventListener('change', draw)
  onNewLook(frames, signal, draw)
  draw()
}

module.exports = { mountFlame }
