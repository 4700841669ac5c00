'use strict'

// Turns sampled stacks into the tree that a flame graph draws.

const { printable } = require('../../wording/format')
const { isOutsideNode, isOwn, libraryOf, place } = require('../../wording/frames')
const { numberedFrames } = require('./stacks')

/**
 * @typedef {import('loopscope').Frame} Frame
 * @typedef {import('../../native/detail').SampledTime} SampledTime
 * @typedef {import('../../native/detail').StackTable['frames'][0]} NumberedFrame
 *
 * @typedef {object} Step
 * @property {string} name its label
 * @property {number | string} id its function's number, or the label of a step that is not one function
 * @property {string} function
 * @property {string} file empty for a step that is not one function
 * @property {'own-code' | 'dependency' | 'runtime'} color
 * @property {Frame[]} frames what it stands for
 *
 * @typedef {object} Time
 * @property {number} value
 * @property {FlameNode[]} children
 * @property {Map<Frame, number>} frames
 * @property {Map<string | null, number>} routes
 * @property {number[]} samples those that end in it
 *
 * @typedef {Omit<Step, 'frames'> & Time} FlameNode
 */

const ANONYMOUS = '<anonymous>'

/** @type {(file: string) => string} */
const fileName = (file) => file.slice(file.lastIndexOf('/') + 1)

/** @type {(name: string) => Step} */
const remark = (name) => ({ name, id: name, function: name, file: '', color: 'runtime', frames: [] })

/** @type {(frame: Frame) => Step['color']} */
const colorOf = (frame) => isOwn(frame) ? 'own-code' : isOutsideNode(frame) ? 'dependency' : 'runtime'

/** @type {<K>(sums: Map<K, number>, key: K, value: number) => unknown} */
const addTo = (sums, key, value) => sums.set(key, (sums.get(key) ?? 0) + value)

/**
 * @param {Frame} frame
 * @param {number[]} lines of its function
 */
function labelOf (frame, [firstLine]) {
  return frame.function === ANONYMOUS ? `${ANONYMOUS} (${place(fileName(frame.file), firstLine)})` : frame.function
}

/**
 * Frames outside the application, as one. What the application calls keeps its name; what calls it is only a package.
 * @param {Frame[]} frames outermost first
 * @param {boolean} isCallee
 * @returns {Step}
 */
function foldedStep (frames, isCallee) {
  const lead = isCallee ? frames[0] : frames.find((frame) => isOutsideNode(frame) && libraryOf(frame)) ?? frames[0]
  const library = libraryOf(lead) || 'generated code'
  return { ...remark(isCallee ? `${lead.function} (${library})` : library), color: colorOf(lead), frames }
}

/**
 * A function that calls itself is one step, since recursion would make the graph too deep to read.
 * @param {NumberedFrame[]} stack outermost first
 * @param {number[][]} lines by function
 * @param {boolean} fold
 * @returns {Step[]}
 */
function stepsOf (stack, lines, fold) {
  /** @type {{ id: number, isFolded: boolean, frames: Frame[] }[]} */
  const runs = []
  for (const [frame, id] of stack) {
    const [run, isFolded] = [runs.at(-1), fold && !isOwn(frame)]
    if (run && (run.id === id || (run.isFolded && isFolded))) run.frames.push(frame)
    else runs.push({ id, isFolded, frames: [frame] })
  }
  return runs.map(({ id, isFolded, frames }, index) => {
    if (isFolded) return foldedStep(frames, index > 0 && index === runs.length - 1)
    const [frame] = frames
    return { name: labelOf(frame, lines[id]), id, function: frame.function, file: frame.file, color: colorOf(frame), frames }
  })
}

/** @type {(step: Step) => FlameNode} */
function nodeOf (step) {
  return { ...step, name: printable(step.name) || '(no name)', value: 0, children: [], frames: new Map(), routes: new Map(), samples: [] }
}

/**
 * @param {SampledTime} profile
 * @param {{ fold: boolean, divisor: number }} options
 * @returns {FlameNode} values are milliseconds over `divisor`
 */
function flameTree ({ stacks, samples, lines, timesMs }, { fold, divisor }) {
  const root = nodeOf(remark('all'))
  /** @type {Map<FlameNode, Map<Step['id'], FlameNode>>} */
  const known = new Map()
  samples.forEach(([stack, route, lacksCallers], index) => {
    const value = timesMs[index] / divisor
    if (!(value > 0)) return
    const lost = stack === null ? [remark('(stack not kept)')] : lacksCallers ? [remark('(callers not kept)')] : []
    let node = root
    root.value += value
    addTo(root.routes, route, value)
    for (const step of [...lost, ...stepsOf(numberedFrames(stacks, stack).reverse(), lines, fold)]) {
      const children = known.get(node) ?? new Map()
      if (!children.has(step.id)) node.children.push(children.set(step.id, nodeOf(step)).get(step.id))
      known.set(node, children)
      node = children.get(step.id)
      node.value += value
      addTo(node.routes, route, value)
      for (const frame of step.frames) addTo(node.frames, frame, value)
    }
    node.samples.push(index)
  })
  return root
}

/**
 * Each function's time with its callees', by route. It counts once where it is on a stack twice.
 * @template K
 * @param {FlameNode} root
 * @param {(node: FlameNode) => K} keyOf
 * @returns {(node: FlameNode, route?: string | null) => number} of all routes, unless one is given
 */
function functionTotals (root, keyOf) {
  /** @type {Map<K, Map<string | null, number>>} */
  const totals = new Map()
  const above = new Set()
  /** @param {FlameNode} node */
  function visit (node) {
    const key = keyOf(node)
    const [isOutermost, routes] = [!above.has(key), totals.get(key) ?? new Map()]
    if (isOutermost) node.routes.forEach((value, route) => addTo(routes, route, value))
    totals.set(key, routes)
    above.add(key)
    node.children.forEach(visit)
    if (isOutermost) above.delete(key)
  }
  visit(root)
  return (node, route) => [...totals.get(keyOf(node)) ?? []].reduce((sum, [each, value]) => route === undefined || each === route ? sum + value : sum, 0)
}

/**
 * Two versions differ in their directories and lines, so functions are matched by their own name and their file's.
 * Only its route tells one inline handler from the next.
 * @param {FlameNode[]} trees before and after
 * @returns {(node: FlameNode) => { times: number[], route?: string | null }}
 */
function comparedTimes (trees) {
  const totals = trees.map((tree) => functionTotals(tree, (node) => `${node.function}\n${fileName(node.file)}`))
  return (node) => {
    const route = node.function === ANONYMOUS ? [...node.routes].sort((a, b) => b[1] - a[1])[0][0] : undefined
    return { times: totals.map((timeOf) => timeOf(node, route)), route }
  }
}

module.exports = { ANONYMOUS, labelOf, flameTree, functionTotals, comparedTimes }
