'use strict'

// Notes the steps that build a query, as in `db.select().where({ id })`. They are no calls of their own, but
// further arguments of the call that returned the builder.

const { isCallable, propertiesOf, replaceProperty } = require('./properties')
const { shapeOf } = require('./shapes')

/** @type {(call: import('./types').LiveCall, key: string, args: unknown[]) => void} */
function noteStep (call, key, args) {
  for (const [flow, { steps }] of call.inputs) {
    let name = `${key}()`
    for (let count = 2; name in steps; count++) name = `${key}() no. ${count}`
    steps[name] = shapeOf(args, flow.values)
  }
}

/**
 * @param {object} builder
 * @param {import('./types').LiveCall} call
 * @returns {(() => void)[]} what undoes it
 */
function watchSteps (builder, call) {
  let depth = 0
  const methods = [...propertiesOf(builder)].filter(([key, { value }]) => isCallable(value) && !/^(_|then$)/.test(key))
  return methods.flatMap(([key, { value }]) => replaceProperty(builder, key, {
    value: new Proxy(value, {
      apply (method, self, args) {
        depth++
        try {
          const result = Reflect.apply(method, self, args)
          // What starts the query, such as `asCallback`, is only a style of awaiting it.
          if (result === builder && depth === 1 && !call.awaited) noteStep(call, key, args)
          return result
        } finally {
          depth--
        }
      },
    }),
  }) ?? [])
}

module.exports = { watchSteps }
