'use strict'

// Watches the objects that watched calls give to the flow, such as a pool's client.

const { EventEmitter } = require('node:events')
const { Stream } = require('node:stream')
const { types } = require('node:util')
const { isStandIn, standIn } = require('./patches')
const { isCallable, propertiesOf, replaceProperty } = require('./properties')
const { isThenable } = require('./thenables')

/** Enough for `client.db().collection().find().limit().toArray()`, and an end to a cursor's chain of pages. */
const MOST_DEPTH = 4
const PRIVATE_OR_IMPLICIT = /^(_|(toJSON|toString|valueOf)$)/

/** @type {(() => void)[]} */
let restores = []

/**
 * Not the language's own data, nor a stream or a query builder, which a port reads in another way.
 * @type {(value: unknown) => value is object}
 */
function mayBeCollaborator (value) {
  if (types.isProxy(value) || !/^\[object (Object|Function)]$/.test(Object.prototype.toString.call(value))) return false
  return !(value instanceof Stream) && !isThenable(value)
}

/** @param {object} object */
function methodsOf (object) {
  const properties = propertiesOf(object)
  const isForEvents = (/** @type {string} */ key) => properties.has('emit') && key in EventEmitter.prototype
  return [...properties]
    .filter(([key, { value }]) => isCallable(value) && !PRIVATE_OR_IMPLICIT.test(key) && !isForEvents(key))
    .map(([key, { value }]) => ({ key, method: /** @type {Function} */ (value) }))
}

/**
 * @param {import('./types').Flow} flow
 * @param {import('./types').LiveCall} call
 * @param {unknown[]} results the call's result, and its callback's further arguments, which may be replaced
 */
function followResults (flow, call, results) {
  const [object] = results
  const { root = call.object, depth = 0 } = flow.origins.get(call.object) ?? {}
  if (object === call.object || depth >= MOST_DEPTH || !mayBeCollaborator(object)) return
  const methods = methodsOf(object)
  const origin = flow.origins.get(object)
  if (methods.length === 0 || (flow.names.has(object) && !origin)) return
  // What one collaborator passes on from another is named by the call that the flow made.
  if (!origin || origin.call.context.inside === call) {
    flow.names.set(object, `${flow.names.get(call.object)}.${call.key}()`)
    flow.origins.set(object, { root: origin?.root ?? root, depth: depth + 1, call })
  }
  // Each time, since a pool gives its client a new `release` for each loan.
  for (const { key, method } of methods.filter(({ method }) => !isStandIn(method))) {
    const restore = replaceProperty(object, key, { value: standIn(object, key, method) })
    if (restore) restores.push(restore)
  }
  // In `(error, client, done)`, `done` is what a port calls as `client.release`.
  const [, done] = results
  const key = methods.find(({ method }) => method === done)?.key ?? 'release'
  if (isCallable(done) && !isStandIn(done)) results[1] = standIn(object, key, done)
}

function releaseResults () {
  for (const restore of restores.reverse()) restore()
  restores = []
}

module.exports = { followResults, releaseResults }
