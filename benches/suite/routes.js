'use strict'

// What tracking routes adds to a request. A socket's own cost varies by more than that, so requests
// go through Node's real server and parser over a stream in memory.

const http = require('node:http')
const { Duplex } = require('node:stream')
const { setImmediate: nextIteration } = require('node:timers/promises')
const { startMonitoring } = require('../support/monitoring')
const { added, runPairs } = require('../support/paired')
const { against, withMargin } = require('../support/report')
const { awaitInTurn, inBatches } = require('../support/workloads')

const REQUEST = Buffer.from('GET /users/7 HTTP/1.1\r\nHost: bench\r\nX-Request-Id: 1\r\n\r\n')
const BATCH = 50
const TARGET_NS = 1000

/** @param {http.RequestListener} listener */
function requestsTo(listener) {
  let onAnswer = () => {}
  const socket = new Duplex({
    read() {},
    writev(chunks, done) {
      done()
      setImmediate(onAnswer)
    },
  })
  http.createServer(listener).emit('connection', socket)
  return inBatches(BATCH, () => new Promise((resolve) => {
    let left = BATCH
    onAnswer = () => left-- > 0 ? void socket.push(REQUEST) : resolve(undefined)
    onAnswer()
  }))
}

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const { withRoute } = startMonitoring({ routes: false })
  /** @type {any} */
  const express = require(require.resolve('express'))
  /** @type {http.RequestListener} */
  const answer = (request, response) => void response.end()
  const workloads = {
    'request, plain http': requestsTo(answer),
    'request, Express': requestsTo(express().use('/users', express.Router().get('/:id', answer))),
    'await': inBatches(1000, () => withRoute('awaits', () => nextIteration(1000).then(awaitInTurn))),
  }
  const rows = []
  // Async hooks come last, since V8 does not wholly recover from them.
  for (const routes of /** @type {const} */ ([true, 'async-hooks'])) {
    const tracking = { on: () => startMonitoring({ routes }), off: () => startMonitoring({ routes: false }) }
    for (const [unit, workload] of Object.entries(workloads)) {
      const [pairs] = await runPairs([tracking], workload, { pairs: quick ? 4 : 100, roundMs: 40 })
      const cost = added(pairs, 'loopNs')
      const target = routes === true && unit !== 'await' && { peer: `${TARGET_NS} ns (budget)`, ...against(cost.value, TARGET_NS, 1) }
      rows.push({ measure: `Added by routes: ${routes}, per ${unit}`, ours: `${withMargin(cost, 0)} ns`, ...target })
    }
  }
  return rows
}

module.exports = { run }
