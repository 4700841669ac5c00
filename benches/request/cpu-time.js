'use strict'

// Serves the example's token check in this process, under saturating load, while monitoring goes off and on.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const http = require('node:http')
const { setTimeout: sleep } = require('node:timers/promises')
const { pino } = require('pino')
const { runLoad } = require('../../examples/sso/harness')
const { createRouter } = require('../../examples/sso/router')
const { loadStyle } = require('../../examples/sso/styles')
const { everythingSwitch } = require('../support/monitoring')
const { runPairs } = require('../support/paired')

const ROUND_MS = 200

/** @param {{ pairs: number, warmUpMs: number }} size */
async function timeRequests({ pairs, warmUpMs }) {
  const everything = everythingSwitch()
  const handlers = loadStyle('await', pino())
  const route = createRouter({ 'POST /login': handlers.login, 'GET /check': handlers.check })
  let requests = 0
  const server = http.createServer((request, response) => {
    requests++
    route(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())

  /** @type {import('../support/paired').Workload} */
  async function serve(ms) {
    const before = requests
    await sleep(ms)
    return requests - before
  }

  async function measure() {
    await once(server, 'request')
    await serve(warmUpMs)
    const [results] = await runPairs([everything], serve, { pairs, roundMs: ROUND_MS })
    return results
  }

  // The load outlasts the rounds, and ends with this process.
  const load = runLoad({
    port,
    scenario: 'check-only',
    seconds: Math.ceil(warmUpMs / 1000) + pairs + 10,
    onProgress: ({ failures }) => assert.equal(failures, 0, 'requests failed'),
  })
  return Promise.race([measure(), load.then(() => assert.fail('the load ended before the last round'))])
}

module.exports = { timeRequests }
