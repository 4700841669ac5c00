'use strict'

const { fields, invalid, numberIn, object } = require('../../config/checks')
const { nextMoment } = require('./clock')
const { currentContext, setContext } = require('./context')
const { allFlows, closeFlow, flowsOf, openFlow } = require('./flows')
const { waitForStragglers } = require('./grace')
const { patch } = require('./patches')
const { followResults, releaseResults } = require('./results')
const { shapeOf } = require('./shapes')
const { snapshot } = require('./snapshot')

const DEFAULT_GRACE_MS = 500

/** @type {(value: unknown, name: string) => Map<object, string>} */
function collaborators (value, name) {
  const names = new Map()
  for (const [key, collaborator] of Object.entries(object(value, name))) {
    if (Object(collaborator) !== collaborator) throw invalid(TypeError, `${name}.${key}`, 'an object with methods', collaborator)
    if (!names.has(collaborator)) names.set(collaborator, key)
  }
  return names
}

/** @type {(value: unknown, name: string) => boolean} */
function trueOrFalse (value, name) {
  if (typeof value !== 'boolean') throw invalid(TypeError, name, 'true or false', value)
  return value
}

/**
 * @template T
 * @param {import('./types').Flow} flow
 * @param {() => T | PromiseLike<T>} work
 */
function runAs (flow, work) {
  const caller = currentContext()
  const outerFlows = flowsOf(caller)
  setContext({ flows: [...outerFlows, flow], inside: null, after: outerFlows.length > 0 ? caller.after : null, resumedAt: 0, yields: null })
  try {
    return finishOf(flow, work)
  } finally {
    setContext(caller)
  }
}

/**
 * @template T
 * @param {import('./types').Flow} flow
 * @param {() => T | PromiseLike<T>} work
 */
async function finishOf (flow, work) {
  const result = await work()
  return { result, outcome: shapeOf(result, flow.values), moment: nextMoment(), context: currentContext() }
}

/**
 * @template T
 * @param {() => T | PromiseLike<T>} work
 * @param {import('../../../order').TraceOptions} [options]
 * @returns {Promise<{ result: T, trace: import('../../../order').Trace }>}
 */
async function trace (work, options = {}) {
  if (typeof work !== 'function') throw invalid(TypeError, 'work', 'a function', work)
  const checks = { watch: collaborators, graceMs: numberIn(0, 600_000), values: trueOrFalse }
  const { watch = new Map(), graceMs = DEFAULT_GRACE_MS, values = false } = fields(options, 'options', checks, '')

  /** @type {import('./types').Flow} */
  const flow = {
    names: watch, origins: new Map(), delegated: new Set(), yields: new Map(), values, calls: [],
    onCallEnded () {},
    onResults: (call, results) => followResults(flow, call, results),
  }
  const restores = []
  try {
    for (const [collaborator, name] of watch) restores.push(patch(collaborator, name))
    openFlow(flow)
    const finish = await runAs(flow, work)
    await waitForStragglers(flow, graceMs)
    return { result: finish.result, trace: snapshot(flow, finish) }
  } finally {
    closeFlow(flow)
    for (const restore of restores.reverse()) restore()
    if (allFlows().length === 0) releaseResults()
  }
}

module.exports = { trace }
