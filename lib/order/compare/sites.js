'use strict'

// Lines differ between two versions of a flow, but their order within a file mostly does not.

const { groupBy } = require('./entries')

const { compare } = new Intl.Collator('en', { numeric: true })

/**
 * The same trace, with each call named by its method and by which of that method's lines made it.
 * @type {(trace: import('../../../order').Trace) => import('../../../order').Trace}
 */
function namedBySite (trace) {
  const sites = new Map([...groupBy(trace.calls, ({ name }) => name)].map(([name, calls]) => {
    return [name, [...new Set(calls.map(({ line }) => String(line)))].sort(compare)]
  }))
  return { ...trace, calls: trace.calls.map((call) => ({ ...call, name: `${call.name} ${sites.get(call.name)?.indexOf(String(call.line))}` })) }
}

/** Whether any method is called from more than one line. @param {import('../../../order').Trace} trace */
function hasSharedMethod ({ calls }) {
  return [...groupBy(calls, ({ name }) => name).values()].some((namesakes) => namesakes.some(({ line }) => line !== namesakes[0].line))
}

module.exports = { hasSharedMethod, namedBySite }
