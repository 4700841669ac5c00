'use strict'

// A flow that ends in another way, or with another result.

const { finishOf } = require('./entries')
const { describeChange, inWords } = require('./shapes')
const { where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('../../../order').Shape} Shape */

/** An error path is traced by catching inside the work, and returning the error. @param {Shape} outcome */
function isFailure (outcome) {
  return inWords(outcome['']).startsWith('an error')
}

/** @type {(before: Shape, after: Shape) => string | null} */
function describe (before, after) {
  if (isFailure(before) === isFailure(after)) return describeChange(`The flow's ${isFailure(before) ? 'error' : 'result'}`, before, after)
  const [was, is] = [inWords(before['']), inWords(after[''])]
  return isFailure(before) ? `The flow failed with ${was}, and now resolves to ${is}` : `The flow resolved to ${was}, and now fails with ${is}`
}

/** @type {(traces: import('../../../order').Trace[], entries: Entry[][]) => import('../../../order').Difference[]} */
function outcomeChanged ([before, after], entries) {
  const change = before.outcome && after.outcome && describe(before.outcome, after.outcome)
  if (!change) return []
  const [was, is] = entries.map((each) => finishOf(each).previous)
  const lead = was && is ? ` Its last call is ${is.name} ${where([was], [is])}.` : ''
  return [{ kind: 'outcome', message: `${change}.${lead}` }]
}

module.exports = { outcomeChanged }
