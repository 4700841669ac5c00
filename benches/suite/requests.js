'use strict'

// The CPU that a request costs a saturated service, on all threads, with everything on and with Datadog's two addons.
// Each subject has a process of its own, since a profiler leaves its marks on V8.

const { once } = require('node:events')
const { setTimeout: sleep } = require('node:timers/promises')
const SERVICES = require('../requests/services')
const { callInChild, startChild } = require('../support/child')
const { everythingSwitch } = require('../support/monitoring')
const { runPairs, slowdownRow } = require('../support/paired')
const { median } = require('../support/statistics')

/**
 * @typedef {import('../support/paired').Pair} Pair
 * @typedef {import('../support/paired').Switch} Switch
 */

const ROUND_MS = 40
const PLANTED = 0.02
const TOKEN_LIMIT = 1.01
/** As dd-trace samples: 99 times a second. */
const PROFILER_INTERVAL_US = 10_101

/** @returns {Switch} */
function datadogSwitch() {
  const { datadog } = require('../support/datadog')
  const { time } = require('@datadog/pprof')
  return {
    on() {
      datadog.start()
      time.start({ intervalMicros: PROFILER_INTERVAL_US })
    },
    off() {
      time.stop()
      datadog.stop()
    },
  }
}

/**
 * Spins for a share of each millisecond or so, which makes every request that much dearer.
 * @param {import('node:http').Server} server
 * @returns {Switch}
 */
function plantedSwitch(server) {
  let [share, since, seen] = [0, 0, 0]
  server.on('request', () => {
    if (++seen % 32 > 0) return
    const now = performance.now()
    const end = now + share * Math.min(now - since, 10)
    do since = performance.now(); while (since < end)
  })
  return { on: () => { share = PLANTED }, off: () => { share = 0 } }
}

/** @type {Record<string, (server: import('node:http').Server) => Switch[]>} */
const SUBJECTS = {
  controls: (server) => [{ on() {}, off() {} }, plantedSwitch(server)],
  loopscope: () => [everythingSwitch()],
  datadog: () => [datadogSwitch()],
}

/** @param {{ service: keyof SERVICES, subject: string, quick: boolean }} input */
async function timeRequests({ service, subject, quick }) {
  const { server, request } = await SERVICES[service]()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  let requests = 0
  server.on('request', () => requests++)
  const load = startChild(require.resolve('../requests/load'), 'saturate', { port, request })
  /** @type {import('../support/paired').Workload} */
  async function serve(ms) {
    const before = requests
    await sleep(ms)
    if (load.child.exitCode !== null) throw new Error('The load failed.')
    return Math.max(requests - before, 1)
  }
  try {
    await once(server, 'request')
    await serve(quick ? 200 : 3000)
    return await runPairs(SUBJECTS[subject](server), serve, { pairs: quick ? 4 : 150, roundMs: ROUND_MS })
  } finally {
    await load.stop()
  }
}

/** @type {import('../run').Bench} */
async function run({ quick }) {
  /** @type {(service: keyof SERVICES, subject: string) => Promise<Pair[][]>} */
  const time = (service, subject) => callInChild(__filename, 'timeRequests', { service, subject, quick })
  /** @type {(measure: string, pairs: Pair[], limit?: number) => import('../run').Row} */
  const row = (measure, pairs, limit) => slowdownRow(`CPU per request, ${measure}`, pairs, 'processNs', { unit: 'µs', limit })

  const [nothing, planted] = await time('helloWorld', 'controls')
  const [[peer], [ours]] = [await time('helloWorld', 'datadog'), await time('helloWorld', 'loopscope')]
  const peerRatio = Number(median(peer.map(({ on, off }) => on.processNs / off.processNs)).toFixed(3))
  const [token] = await time('tokenEndpoint', 'loopscope')
  return [
    row('Fastify, off against off', nothing),
    row(`Fastify, a planted ${100 * PLANTED}%`, planted),
    row("Fastify, Datadog's metrics and profiler", peer),
    row('Fastify, everything on', ours, peerRatio),
    row('oidc-provider, everything on', token, TOKEN_LIMIT),
  ]
}

module.exports = { run, timeRequests }
