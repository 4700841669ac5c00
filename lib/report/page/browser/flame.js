'use strict'

// Draws a flame graph with d3-flame-graph: of one profile, or of the difference between two.

const { default: flamegraph } = require('d3-flame-graph')
const { interpolateRgb } = require('d3-interpolate')
const { select } = require('d3-selection')
const { duration, percent, printable } = require('../../../wording/format')
const { isOwn, place } = require('../../../wording/frames')
const { flameTree, functionKey, functionTotals, matchingShare } = require('../flame-tree')
const { shortened } = require('../paths')
const { find, onNewLook, themed } = require('./dom')

/**
 * @typedef {import('../flame-tree').FlameNode} FlameNode
 * @typedef {{ profile: import('../../../native/detail').SampledTime, divisor: number, directory: string }} FlameSide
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
  return file && ` ${printable(place(shortened(directory, file), frame?.line ?? 0))}`
}

/**
 * @param {FlameNode[]} trees before and after
 * @param {string} unit
 */
function differences (trees, unit) {
  const [totals, scale] = [trees.map(functionTotals), Math.max(...trees.map(({ value }) => value)) * FULL_CHANGE]
  const [same, more, less] = ['same-time', 'more-time', 'less-time'].map(themed)
  const timesOf = (/** @type {FlameNode} */ node) => totals.map((side) => side.get(functionKey(node)) ?? 0)
  return {
    /** @param {FlameNode} node */
    color (node) {
      const [before, after] = timesOf(node)
      return interpolateRgb(same, after > before ? more : less)(Math.min(1, Math.abs(after - before) / Math.max(scale, before)))
    },
    /** @param {FlameNode} node */
    words (node) {
      const [before, after] = timesOf(node).map(duration)
      return ` From all callers: ${before} before, ${after} after, ${unit}.`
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

  /** @param {import('loopscope').Frame} frame */
  function matches (frame) {
    const path = shortened(sides[sideIndex()].directory, frame.file)
    return search.value !== '' && `${frame.function} ${path}`.toLowerCase().includes(search.value.toLowerCase())
  }

  function showMatches () {
    const share = search.value && percent(matchingShare(sides[sideIndex()].profile, matches))
    find(card, '.matches').textContent = share && `${share} of the time has a matching function or file on its stack.`
  }

  /** @param {Drawn} drawn */
  function moveTo (drawn) {
    current = drawn
    readout.textContent = describe(drawn.data)
    select(frames).selectAll('g').attr('data-current', (/** @type {Drawn} */ each) => each === drawn ? '' : null)
  }

  function draw () {
    const trees = sides.map(({ profile, divisor }) => flameTree(profile, { fold: fold.checked, divisor }))
    const [tree, { directory }] = [trees[sideIndex()], sides[sideIndex()]]
    const change = trees.length > 1 ? differences(trees, unit) : null
    const colors = Object.fromEntries(['own-code', 'dependency', 'runtime', 'match'].map((name) => [name, themed(name)]))
    describe = (node) => `${node.name}${whereIs(node, directory)}: ${duration(node.value)}${unit && ` ${unit}`}, ` +
      `${percent(node.value / tree.value)} of all.${change?.words(node) ?? ''}`
    graph?.destroy()
    graph = flamegraph()
      .width(frames.clientWidth).cellHeight(ROW_PIXELS).inverted(true).minFrameSize(1).transitionDuration(0).resetHeightOnZoom(true)
      .sort((/** @type {Drawn} */ a, /** @type {Drawn} */ b) => b.data.value - a.data.value)
      .setLabelHandler((/** @type {Drawn} */ { data }) => describe(data))
      .setColorMapper((/** @type {Drawn} */ { data }) => {
        return search.value && [...data.frames.keys()].some(matches) ? colors.match : change?.color(data) ?? colors[data.color]
      })
      .onHover(moveTo).onClick(moveTo)
    select(frames).datum(tree).call(graph)
    // New frames grow slowly whatever the transition's duration, unless an update overtakes them.
    graph.update()
    find(frames, 'svg').ariaHidden = 'true'
    moveTo(select(frames).datum())
    showMatches()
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
    graph.update()
    showMatches()
  })
  for (const control of [fold, sideChoice]) control?.addEventListener('change', draw)
  onNewLook(frames, signal, draw)
  draw()
}

module.exports = { mountFlame }
