'use strict'

// Where the cost of a request comes from: each layer of loopscope in turn, and the peer that also follows requests.

const { compareSubjects } = require('../requests/turns')

/** @type {import('../requests/turns').Subject[]} */
const LAYERS = ['empty subscribers to requests', "'phases', no routes", "'auto', no routes", "'full', no routes", 'everything on', 'Datadog with its tracer']

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const { row } = await compareSubjects('helloWorld', LAYERS, { quick, mostBatches: 2 })
  return LAYERS.map((subject) => row(subject))
}

module.exports = { run }
