'use strict'

// The CPU that a request costs a saturated service, on all threads. Starting a monitor disturbs V8 for seconds, so each
// subject stays on in processes of its own.
//
// A shared machine's speed can halve within 50 ms. So a process and an unmonitored partner take turns of one request on
// each connection. V8 compiles no two processes alike, so a pair counts as one observation, and batches of fresh
// processes are added until the interval is narrow enough.

const { once } = require('node:events')
const { setTimeout: sleep } = require('node:timers/promises')
const { keepTickAlive } = require('../../lib/monitor/next-tick')
const { startChild } = require('../support/child')
const { readCpuNs } = require('../support/proc')
const { against, withMargin } = require('../support/report')
const { estimateMean, median } = require('../support/statistics')
const { CONNECTIONS, connectLoad } = require('./load')
const { pinLoops } = require('./pinning')
const SERVICES = require('./services')
const { SUBJECTS } = require('./subjects')

/** @typedef {keyof typeof SUBJECTS} Subject */
/** @typedef {keyof typeof SERVICES} Service */
/** @typedef {{ subject: Subject, pid: number, load: (requests: number) => Promise<void> }} Server */
/** @typedef {{ subject: Subject, us: number, unmonitoredUs: number }} Pair CPU for a request */

const SHAPES = {
  helloWorld: { name: 'Fastify', processes: 5, turnsInRound: 16, warmUpRequests: 12_000, mostBatches: 5 },
  tokenEndpoint: { name: 'oidc-provider', processes: 4, turnsInRound: 4, warmUpRequests: 8000, mostBatches: 2 },
}
/** Long enough for the sampler to have spent its opening burst. */
const WARM_UP_MS = 15_000
const MEASURE_MS = 20_000
const WANTED_MARGIN = 0.008
/** A saturated service is never idle enough for the memory reducer, but one that waits for its turn is. */
const V8_FLAGS = ['--no-memory-reducer']

/** @param {{ service: Service, subject: Subject }} input */
async function serve({ service, subject }) {
  // Every subject gets this guard, or luck would decide which are slowed.
  keepTickAlive()
  const change = await SUBJECTS[subject]()
  const { server, request } = await SERVICES[service]()
  if (change) change(server)
  server.keepAliveTimeout = 0
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { request, port: /** @type {import('node:net').AddressInfo} */ (server.address()).port }
}

/** @type {(servers: Server[], turns: number) => Promise<number[]>} the nanoseconds of CPU that each took */
async function timeRound(servers, turns) {
  // Caches are cold after the other pairs' rounds, and a thread's CPU time is exact once it sleeps.
  for (const { load } of servers) await load(CONNECTIONS)
  await sleep(1)
  const before = servers.map(({ pid }) => readCpuNs(pid))
  for (let turn = 0; turn < turns; turn++) for (const { load } of servers) await load(CONNECTIONS)
  await sleep(1)
  return servers.map(({ pid }, at) => readCpuNs(pid) - before[at])
}

/** @type {(service: Service, servers: Server[], quick: boolean) => Promise<void>} */
async function warmUp(service, servers, quick) {
  const { turnsInRound, warmUpRequests } = SHAPES[service]
  const [requests, end] = [turnsInRound * CONNECTIONS, performance.now() + WARM_UP_MS]
  for (let sent = 0; quick ? sent === 0 : sent < warmUpRequests || performance.now() < end; sent += requests) {
    for (const { load } of servers) await load(requests)
  }
}

/** @type {(service: Service, servers: Server[], ms: number) => Promise<Pair[]>} each server is followed by its partner */
async function timePairs(service, servers, ms) {
  const { turnsInRound } = SHAPES[service]
  const pairs = servers.flatMap((server, at) => at % 2 === 0 ? [{ both: [server, servers[at + 1]], ns: [0, 0] }] : [])
  let rounds = 0
  for (const end = performance.now() + ms; performance.now() < end; rounds++) {
    const order = rounds % 2 === 0 ? [0, 1] : [1, 0]
    for (const { both, ns } of pairs) {
      const taken = await timeRound(order.map((side) => both[side]), turnsInRound)
      order.forEach((side, at) => { ns[side] += taken[at] })
    }
  }
  const perRequest = (/** @type {number} */ ns) => ns / 1000 / (rounds * turnsInRound * CONNECTIONS)
  return pairs.map(({ both, ns }) => ({ subject: both[0].subject, us: perRequest(ns[0]), unmonitoredUs: perRequest(ns[1]) }))
}

/** @type {(service: Service, subjects: Subject[], quick: boolean) => Promise<Pair[]>} */
async function timeBatch(service, subjects, quick) {
  /** @type {Subject[]} */
  const paired = Array(quick ? 2 : SHAPES[service].processes).fill(subjects).flat().flatMap((subject) => [subject, 'unmonitored'])
  const children = paired.map((subject) => ({ subject, ...startChild(__filename, 'serve', { service, subject }, V8_FLAGS) }))
  let unpin = () => {}
  try {
    const targets = await Promise.all(children.map(({ result }) => result))
    const servers = children.map(({ subject, child }, at) => ({ subject, pid: Number(child.pid), load: connectLoad(targets[at]) }))
    if (!quick) unpin = pinLoops(servers.map(({ pid }) => pid))
    await warmUp(service, servers, quick)
    return await timePairs(service, servers, quick ? 2000 : MEASURE_MS)
  } finally {
    unpin()
    await Promise.all(children.map(({ stop }) => stop()))
  }
}

/**
 * @param {Service} service
 * @param {Subject[]} subjects the first is the one whose interval must be narrow
 * @param {{ quick: boolean, mostBatches?: number }} size
 */
async function compareSubjects(service, subjects, { quick, mostBatches = SHAPES[service].mostBatches }) {
  /** @type {Pair[]} */
  const pairs = []
  const pairsOf = (/** @type {Subject} */ subject) => pairs.filter((pair) => pair.subject === subject)
  const ratio = (/** @type {Subject} */ subject) => estimateMean(pairsOf(subject).map(({ us, unmonitoredUs }) => us / unmonitoredUs))
  for (let batch = 0; batch < (quick ? 1 : mostBatches); batch++) {
    pairs.push(...await timeBatch(service, subjects, quick))
    if (batch > 0 && ratio(subjects[0]).margin <= WANTED_MARGIN) break
  }
  /** @type {(subject: Subject, side: 'us' | 'unmonitoredUs') => string} */
  const typical = (subject, side) => `${median(pairsOf(subject).map((pair) => pair[side])).toFixed(1)} µs`
  return {
    ratio,
    /** @type {(subject: Subject, limit?: number) => import('../run').Row} */
    row: (subject, limit) => ({
      measure: `CPU per request, ${SHAPES[service].name}, ${subject}`,
      ours: typical(subject, 'us'),
      peer: `${typical(subject, 'unmonitoredUs')} (unmonitored, ${pairsOf(subject).length} pairs)`,
      ...against(ratio(subject).value, 1, limit),
      ratio: withMargin(ratio(subject), 3),
    }),
  }
}

module.exports = { compareSubjects, serve }
