'use strict'

// The CPU that a request costs a saturated service, on all threads, with everything on and with Datadog's two addons.
// Starting either disturbs V8 for seconds, so each stays on in processes of its own, and those take short turns.

const { once } = require('node:events')
const { setTimeout: sleep } = require('node:timers/promises')
const { pinLoops } = require('../requests/pinning')
const { connectLoad } = require('../requests/load')
const SERVICES = require('../requests/services')
const { startChild } = require('../support/child')
const { everythingSwitch } = require('../support/monitoring')
const { readThreads } = require('../support/proc')
const { against, withMargin } = require('../support/report')
const { estimate, median, sum } = require('../support/statistics')

/** V8 compiles no two processes alike. */
const PROCESSES = { helloWorld: 4, tokenEndpoint: 2 }
const REQUESTS_IN_A_TURN = { helloWorld: 1024, tokenEndpoint: 512 }
/** Long enough for the sampler to have spent its opening burst. */
const WARM_UP_MS = 15_000
const MEASURE_MS = 40_000
/** A saturated service is never idle enough for the memory reducer, but one that waits for its turn is. */
const V8_FLAGS = ['--expose-gc', '--no-memory-reducer']
const PLANTED = 0.02
const TOKEN_LIMIT = 1.01
/** As dd-trace samples: 99 times a second. */
const PROFILER_INTERVAL_US = 10_101

/**
 * Spins for a share of the time that each 32 requests took.
 * @param {import('node:http').Server} server
 */
function plantCost(server) {
  let [since, seen] = [0, 0]
  server.on('request', () => {
    if (++seen % 32 > 0) return
    const now = performance.now()
    const end = now + PLANTED * Math.min(now - since, 2)
    do since = performance.now(); while (since < end)
  })
}

/** @type {Record<string, (server: import('node:http').Server) => unknown>} */
const SUBJECTS = {
  'baseline': () => {},
  'off against off': () => {},
  'a planted 2%': plantCost,
  'Datadog': () => {
    require('../support/datadog').datadog.start()
    require('@datadog/pprof').time.start({ intervalMicros: PROFILER_INTERVAL_US, durationMillis: 120_000 })
  },
  'everything on': () => everythingSwitch().on(),
}

/** @param {{ service: keyof SERVICES, subject: string }} input */
async function serve({ service, subject }) {
  const { server, request } = await SERVICES[service]()
  SUBJECTS[subject](server)
  // A full collection that finds no tick alive makes every later nextTick slower. Whether start-up has one is luck.
  await new Promise((resolve) => process.nextTick(() => resolve(globalThis.gc?.())))
  server.keepAliveTimeout = 0
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { request, port: /** @type {import('node:net').AddressInfo} */ (server.address()).port }
}

/**
 * @type {(service: keyof SERVICES, subjects: string[], quick: boolean) => Promise<Record<string, number>[]>}
 * each cycle's microseconds of CPU for a request, by subject
 */
async function timeCycles(service, subjects, quick) {
  const requests = REQUESTS_IN_A_TURN[service]
  const children = Array(quick ? 1 : PROCESSES[service]).fill(subjects).flat().map((subject) => {
    return { subject, ...startChild(__filename, 'serve', { service, subject }, V8_FLAGS) }
  })
  let unpin = () => {}
  try {
    const targets = await Promise.all(children.map(({ result }) => result))
    const servers = children.map(({ subject, child }, at) => ({ subject, pid: Number(child.pid), load: connectLoad(targets[at]) }))
    const cycles = []
    if (!quick) unpin = pinLoops(servers.map(({ pid }) => pid))
    const warmAt = performance.now() + (quick ? 500 : WARM_UP_MS)
    while (performance.now() < warmAt + (quick ? 2000 : MEASURE_MS)) {
      const [cycle, isWarm] = [Object.fromEntries(subjects.map((subject) => [subject, 0])), performance.now() > warmAt]
      // In a new order each time, so that none always follows the same one.
      for (const { subject, pid, load } of servers.sort(() => Math.random() - 0.5)) {
        const cpuNs = () => sum(readThreads(pid).map((thread) => thread.cpuNs))
        const before = cpuNs()
        // A thread's CPU time is exact once it sleeps.
        await load(requests).then(() => sleep(1))
        cycle[subject] += (cpuNs() - before) / 1000 / requests / (servers.length / subjects.length)
      }
      if (isWarm) cycles.push(cycle)
    }
    return cycles
  } finally {
    unpin()
    await Promise.all(children.map(({ stop }) => stop()))
  }
}

/** @type {(cycles: Record<string, number>[], subject: string) => import('../support/statistics').Estimate} */
const ratioOf = (cycles, subject) => estimate(cycles.map((cycle) => cycle[subject] / cycle.baseline))

/** @type {(name: string, cycles: Record<string, number>[], subject: string, limit?: number) => import('../run').Row} */
function row(name, cycles, subject, limit) {
  const typical = (/** @type {string} */ which) => `${median(cycles.map((cycle) => cycle[which])).toFixed(1)} µs`
  const ratio = ratioOf(cycles, subject)
  const peer = `${typical('baseline')} (unmonitored)`
  return { measure: `CPU per request, ${name}, ${subject}`, ours: typical(subject), peer, ...against(ratio.value, 1, limit), ratio: withMargin(ratio, 3) }
}

/** @type {import('../run').Bench} */
async function run({ quick }) {
  const hello = await timeCycles('helloWorld', Object.keys(SUBJECTS), quick)
  const rows = [
    ...['off against off', 'a planted 2%', 'Datadog'].map((subject) => row('Fastify', hello, subject)),
    row('Fastify', hello, 'everything on', Number(ratioOf(hello, 'Datadog').value.toFixed(3))),
  ]
  if (!('parse' in URL)) return [...rows, { measure: 'CPU per request, oidc-provider', ours: 'does not run on this Node' }]
  const token = await timeCycles('tokenEndpoint', ['baseline', 'Datadog', 'everything on'], quick)
  return [...rows, row('oidc-provider', token, 'Datadog'), row('oidc-provider', token, 'everything on', TOKEN_LIMIT)]
}

module.exports = { run, serve }
