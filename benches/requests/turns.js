'use strict'

// The CPU that a request costs a saturated service, on all threads. Starting a monitor disturbs V8 for seconds, so each
// subject stays on in processes of its own, and those take short turns.
//
// V8 compiles no two processes alike, and they differ by 1 to 2%. So a process counts as one observation, however many
// turns it had, and batches of fresh ones are added until the interval is narrow enough.

const { once } = require('node:events')
const { setTimeout: sleep } = require('node:timers/promises')
const { startChild } = require('../support/child')
const { readCpuNs } = require('../support/proc')
const { against, withMargin } = require('../support/report')
const { estimateMean, median } = require('../support/statistics')
const { connectLoad } = require('./load')
const { pinLoops } = require('./pinning')
const SERVICES = require('./services')
const { SUBJECTS } = require('./subjects')

/** @typedef {keyof typeof SUBJECTS} Subject */
/** @typedef {keyof typeof SERVICES} Service */
/** @typedef {Record<string, number[]>} Costs each process's microseconds of CPU for a request, by subject */

/** A turn is about 10 ms, since the machine's speed drifts within a longer one. */
const SHAPES = {
  helloWorld: { name: 'Fastify', processes: 6, turn: 512, warmUpTurns: 24, mostBatches: 5 },
  tokenEndpoint: { name: 'oidc-provider', processes: 4, turn: 64, warmUpTurns: 128, mostBatches: 2 },
}
/** Long enough for the sampler to have spent its opening burst. */
const WARM_UP_MS = 15_000
const MEASURE_MS = 30_000
const WANTED_MARGIN = 0.008
/** A saturated service is never idle enough for the memory reducer, but one that waits for its turn is. */
const V8_FLAGS = ['--expose-gc', '--no-memory-reducer']

/** @param {{ service: Service, subject: Subject }} input */
async function serve({ service, subject }) {
  const change = await SUBJECTS[subject]()
  const { server, request } = await SERVICES[service]()
  if (change) change(server)
  // A full collection that finds no tick alive makes every later nextTick slower. Whether start-up has one is luck.
  await new Promise((resolve) => process.nextTick(() => resolve(globalThis.gc?.())))
  server.keepAliveTimeout = 0
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { request, port: /** @type {import('node:net').AddressInfo} */ (server.address()).port }
}

/**
 * In a new order each time, so that none always follows the same one.
 * @template T
 * @param {T[]} items
 */
const shuffled = (items) => items.map((item) => ({ item, key: Math.random() })).sort((a, b) => a.key - b.key).map(({ item }) => item)

/** @type {(service: Service, subjects: Subject[], quick: boolean) => Promise<{ subject: Subject, us: number }[]>} */
async function timeBatch(service, subjects, quick) {
  const { processes, turn, warmUpTurns } = SHAPES[service]
  const children = shuffled(Array(quick ? 2 : processes).fill(subjects).flat()).map((subject) => {
    return { subject, ...startChild(__filename, 'serve', { service, subject }, V8_FLAGS) }
  })
  let unpin = () => {}
  try {
    const targets = await Promise.all(children.map(({ result }) => result))
    const servers = children.map(({ subject, child }, at) => ({ subject, pid: Number(child.pid), load: connectLoad(targets[at]), ns: 0 }))
    if (!quick) unpin = pinLoops(servers.map(({ pid }) => pid))
    const warmAt = performance.now() + (quick ? 0 : WARM_UP_MS)
    for (let turns = 0; turns < (quick ? 1 : warmUpTurns) || performance.now() < warmAt; turns++) {
      for (const { load } of servers) await load(turn)
    }
    let requests = 0
    for (const end = performance.now() + (quick ? 2000 : MEASURE_MS); performance.now() < end; requests += turn) {
      for (const server of shuffled(servers)) {
        const before = readCpuNs(server.pid)
        // A thread's CPU time is exact once it sleeps.
        await server.load(turn).then(() => sleep(1))
        server.ns += readCpuNs(server.pid) - before
      }
    }
    return servers.map(({ subject, ns }) => ({ subject, us: ns / 1000 / requests }))
  } finally {
    unpin()
    await Promise.all(children.map(({ stop }) => stop()))
  }
}

/**
 * Each process is set against an unmonitored one of its batch.
 * @type {(costs: Costs, subject: Subject) => import('../support/statistics').Estimate}
 */
const ratioOf = (costs, subject) => estimateMean(costs[subject].map((us, at) => us / costs.unmonitored[at]))

/**
 * @param {Service} service
 * @param {Subject[]} subjects the first is the one whose interval must be narrow
 * @param {{ quick: boolean, mostBatches?: number }} size
 */
async function compareSubjects(service, subjects, { quick, mostBatches = SHAPES[service].mostBatches }) {
  /** @type {Costs} */
  const costs = {}
  for (let batch = 0; batch < (quick ? 1 : mostBatches); batch++) {
    for (const { subject, us } of await timeBatch(service, ['unmonitored', ...subjects], quick)) (costs[subject] ??= []).push(us)
    if (batch > 0 && ratioOf(costs, subjects[0]).margin <= WANTED_MARGIN) break
  }
  /** @type {(subject: Subject) => string} */
  const typical = (subject) => `${median(costs[subject]).toFixed(1)} µs`
  return {
    /** @param {Subject} subject */
    ratio: (subject) => ratioOf(costs, subject).value,
    /** @type {(subject: Subject, limit?: number) => import('../run').Row} */
    row: (subject, limit) => ({
      measure: `CPU per request, ${SHAPES[service].name}, ${subject}`,
      ours: typical(subject),
      peer: `${typical('unmonitored')} (${costs.unmonitored.length} unmonitored processes)`,
      ...against(ratioOf(costs, subject).value, 1, limit),
      ratio: withMargin(ratioOf(costs, subject), 3),
    }),
  }
}

module.exports = { compareSubjects, serve }
