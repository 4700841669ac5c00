'use strict'

// Turns sampled stacks into the tree that a flame graph draws.

const { printable } = require('../../wording/format')
const { isOutsideNode, isOwn, libraryOf } = require('../../wording/frames')
const { framesOf } = require('./stacks')

/**
 * @typedef {import('loopscope').Frame} Frame
 * @typedef {import('../../native/detail').SampledTime} SampledTime
 *
 * @typedef {object} Step
 * @property {string} name
 * @property {string} file empty for a step that is not one function
 * @property {'own-code' | 'dependency' | 'runtime'} color
 * @property {Frame[]} frames what it stands for
 *
 * @typedef {Omit<Step, 'frames'> & { value: number, children: FlameNode[], frames: Map<Frame, number> }} FlameNode
 */

/** @type {(file: string) => string} */
const fileName = (file) => file.slice(file.lastIndexOf('/') + 1)

/** @type {(name: string) => Step} */
const remark = (name) => ({ name, file: '', color: 'runtime', frames: [] })

/** @type {(frame: Frame) => Step['color']} */
const colorOf = (frame) => isOwn(frame) ? 'own-code' : isOutsideNode(frame) ? 'dependency' : 'runtime'

/** @type {(frame: Frame) => Step} */
function stepOf (frame) {
  const name = frame.function === '<anonymous>' ? `<anonymous> (${fileName(frame.file)})` : frame.function
  return { name, file: frame.file, color: colorOf(frame), frames: [frame] }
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
  return { name: isCallee ? `${lead.function} (${library})` : library, file: '', color: colorOf(lead), frames }
}

/**
 * A function that calls itself is one step, since recursion would make the graph too deep to read.
 * @param {Frame[]} frames outermost first
 * @param {boolean} fold
 */
function stepsOf (frames, fold) {
  /** @type {Frame[][]} */
  const runs = []
  for (const frame of frames) {
    const run = runs.at(-1)
    const joins = run && ((fold && !isOwn(frame) && !isOwn(run[0])) || (frame.function === run[0].function && frame.file === run[0].file))
    if (joins) run.push(frame)
    else runs.push([frame])
  }
  return runs.map((run, index) => {
    return fold && !isOwn(run[0]) ? foldedStep(run, index > 0 && index === runs.length - 1) : { ...stepOf(run[0]), frames: run }
  })
}

/**
 * @param {SampledTime} profile
 * @param {{ fold: boolean, divisor: number }} options
 * @returns {FlameNode} values are milliseconds over `divisor`
 */
function flameTree ({ stacks, samples, timesMs }, { fold, divisor }) {
  /** @type {(step: Step) => FlameNode} */
  const nodeOf = (step) => ({ ...step, name: printable(step.name) || '(no name)', value: 0, children: [], frames: new Map() })
  const root = nodeOf(remark('all'))
  /** @type {Map<FlameNode, Map<string, FlameNode>>} */
  const known = new Map()
  samples.forEach(([stack, , lacksCallers], index) => {
    const value = timesMs[index] / divisor
    if (!(value > 0)) return
    const lost = stack === null ? [remark('(stack not kept)')] : lacksCallers ? [remark('(callers not kept)')] : []
    let node = root
    root.value += value
    for (const step of [...lost, ...stepsOf(framesOf(stacks, stack).reverse(), fold)]) {
      const [key, children] = [`${step.name}\n${step.file}`, known.get(node) ?? new Map()]
      if (!children.has(key)) node.children.push(children.set(key, nodeOf(step)).get(key))
      known.set(node, children)
      node = children.get(key)
      node.value += value
      for (const frame of step.frames) node.frames.set(frame, (node.frames.get(frame) ?? 0) + value)
    }
  })
  return root
}

/**
 * Two versions are rarely checked out in the same directory, so only the file's name counts.
 * @type {(node: FlameNode) => string}
 */
const functionKey = ({ name, file }) => `${name}\n${fileName(file)}`

/**
 * Each function's time with its callees', counted once where it is on a stack twice.
 * @param {FlameNode} root
 */
function functionTotals (root) {
  /** @type {Map<string, number>} */
  const totals = new Map()
  const above = new Set()
  /** @param {FlameNode} node */
  function visit (node) {
    const key = functionKey(node)
    const isOutermost = !above.has(key)
    if (isOutermost) totals.set(key, (totals.get(key) ?? 0) + node.value)
    above.add(key)
    node.children.forEach(visit)
    if (isOutermost) above.delete(key)
  }
  visit(root)
  return totals
}

/**
 * The share of time with a matching frame on the stack, folded or not.
 * @param {SampledTime} profile
 * @param {(frame: Frame) => boolean} matches
 */
function matchingShare ({ stacks, samples, timesMs }, matches) {
  const matching = new Set(stacks.frames.map(([frame]) => frame).filter(matches))
  let [found, all] = [0, 0]
  samples.forEach(([stack], index) => {
    all += timesMs[index]
    if (timesMs[index] > 0 && framesOf(stacks, stack).some((frame) => matching.has(frame))) found += timesMs[index]
  })
  return found / all
}

module.exports = { flameTree, functionKey, functionTotals, matchingShare }
