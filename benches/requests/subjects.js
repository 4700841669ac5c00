'use strict'

// What a service is run with. Each is applied before the service is loaded, as a preload would be, and may give a
// function that then changes its server.

const diagnosticsChannel = require('node:diagnostics_channel')
const { once } = require('node:events')
const http = require('node:http')
const { everythingSwitch, startMonitoring } = require('../support/monitoring')

const PLANTED = 0.02
const PLANT_EVERY = 256
/** As dd-trace samples: 99 times a second. */
const PROFILER_INTERVAL_US = 10_101

/** @typedef {(server: http.Server) => void} Change */

function cpuMs() {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/**
 * Spins for a share of the CPU time that the last requests took. A second listener would be a cost of its own.
 * @type {Change}
 */
function plantCost(server) {
  const [listener] = server.listeners('request')
  let [spentMs, seen] = [cpuMs(), 0]
  server.removeAllListeners('request').on('request', (request, response) => {
    if (++seen % PLANT_EVERY === 0) {
      const [start, usedMs] = [performance.now(), cpuMs()]
      const plantedMs = PLANTED * (usedMs - spentMs)
      while (performance.now() < start + plantedMs);
      spentMs = usedMs + plantedMs
    }
    listener(request, response)
  })
}

function startDatadog() {
  require('../support/datadog').datadog.start()
  require('@datadog/pprof').time.start({ intervalMicros: PROFILER_INTERVAL_US, durationMillis: 600_000 })
}

/** Its agent is a server that discards what it gets, which takes one request in two seconds. */
async function startDatadogWithTracer() {
  const agent = http.createServer((request, response) => request.resume().on('end', () => response.end('{}')))
  await once(agent.listen(0, '127.0.0.1'), 'listening')
  Object.assign(process.env, {
    DD_INSTRUMENTATION_TELEMETRY_ENABLED: 'false',
    DD_REMOTE_CONFIGURATION_ENABLED: 'false',
    DD_CRASHTRACKING_ENABLED: 'false',
    DD_TRACE_STARTUP_LOGS: 'false',
  })
  const { port } = /** @type {import('node:net').AddressInfo} */ (agent.address())
  require(require.resolve('dd-trace')).init({ url: `http://127.0.0.1:${port}` })
  startDatadog()
}

function subscribeToRequests() {
  for (const name of ['http.server.request.start', 'http.server.response.finish']) diagnosticsChannel.subscribe(name, () => {})
}

/** @satisfies {Record<string, () => Change | void | Promise<void>>} */
const SUBJECTS = {
  'unmonitored': () => {},
  'off against off': () => {},
  'a planted 2%': () => plantCost,
  'Datadog': startDatadog,
  'Datadog with its tracer': startDatadogWithTracer,
  'empty subscribers to requests': subscribeToRequests,
  "'phases', no routes": () => void startMonitoring({ detail: 'phases', routes: false }),
  "'auto', no routes": () => void startMonitoring({ routes: false }),
  "'full', no routes": () => void startMonitoring({ detail: 'full', routes: false }),
  'everything on': () => void everythingSwitch().on(),
}

module.exports = { SUBJECTS }
