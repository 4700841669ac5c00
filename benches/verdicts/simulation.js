'use strict'

// A seeded model of a token service and its load, written as recordings. The analyser that judges them is the real one.

const fs = require('node:fs')
const path = require('node:path')
const { isSettled, isTimeToLook } = require('../../lib/cli/ab/stopping-rule')
const { readComparison } = require('../../lib/cli/recordings')
const { series } = require('./series')

/**
 * @typedef {typeof HEALTHY} Service
 * @typedef {() => number} Random
 * @typedef {{ from: number, ms: number }} Freeze
 * @typedef {{ route: string, from: number, to: number, status: string }} Request
 */

const HEALTHY = {
  seconds: 10,
  /** The load repeats itself exactly, rather than drawing each token and instant at random. */
  isRegular: true,
  /** Shares of the requests to `GET /check`: those that get a 401, a 500, no answer, and a 401 from middleware. */
  refused: 0.02,
  failing: 0,
  hung: 0,
  guarded: 0,
  timeoutMs: Infinity,
  /** What `POST /login` waits for, and how many times as long a share of its requests do. */
  remoteMs: 20,
  slowShare: 0.2,
  tail: 1,
  /** Of the 30 queries of `GET /roles`. All routes share a pool of five. */
  concurrency: 2,
  /** On the loop, for each request. */
  costMs: 0.3,
  hasProbes: false,
  /** The recording ends under load. */
  isCutOff: false,
  /** The share of time for which a neighbour takes the CPU, in a usual run. */
  neighbour: 0,
}
const RATES = { 'GET /check': 150, 'POST /login': 40, 'GET /roles': 1 }
const PROBE_RATES = { 'GET /healthz': 1, 'GET /metrics': 0.2 }
const [POOL, QUERIES, QUERY_MS] = [5, 30, 6]
const FEATURES = {
  sixPhases: false, tasks: true, microtaskCount: false, gc: false, stacks: false, scheduling: true, routes: true, outcomes: true,
}
const FREEZE_MS = 2
const HOUR_MS = 3_600_000
/** The default budget, at 10 s a run. */
const MOST_ROUNDS = 27

/** @type {(seed: number) => Random} */
function seeded (seed) {
  let state = Math.imul(seed + 1, 2_654_435_761) >>> 1 || 1
  return () => (state = state * 48_271 % 2_147_483_647) / 2_147_483_647
}

/** @type {(random: Random, deviation: number) => number} */
const factor = (random, deviation) => Math.exp(deviation * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()))

/** @type {(service: Service, random: Random) => { route: string, from: number, draw: number }[]} */
function arrivals ({ seconds, isRegular, hasProbes }, random) {
  return Object.entries({ ...RATES, ...hasProbes && PROBE_RATES }).flatMap(([route, rate]) => {
    const phase = random()
    return Array.from({ length: Math.round(seconds * rate) }, (_, at) => ({
      route,
      from: 1000 * (at + (isRegular ? phase : random())) / rate,
      draw: isRegular ? (at * 0.618_034 + phase) % 1 : random(),
    }))
  })
}

/**
 * Mostly a few milliseconds, and now and then many. Some runs meet twice as many as others.
 * @type {(service: Service, random: Random) => Freeze[]}
 */
function freezesOf ({ seconds, neighbour }, random) {
  const freezes = []
  const share = neighbour * factor(random, 0.3)
  for (let from = 0; share > 0 && from < 1000 * seconds;) {
    const ms = FREEZE_MS * factor(random, 0.8)
    freezes.push({ from, ms })
    from += ms - Math.log(random()) * FREEZE_MS / share
  }
  return freezes
}

/** @type {(service: Service, draw: number) => string} */
function statusOf ({ refused, failing, hung, guarded }, draw) {
  const shares = Object.entries({ 401: refused, 500: failing, none: hung, guarded })
  return shares.find(([, share]) => (draw -= share) < 0)?.[0] ?? '200'
}

/** @type {(service: Service, random: Random, slowness: number, freezes: Freeze[]) => Request[]} */
function serve (service, random, slowness, freezes) {
  const thaws = new Float64Array(1000 * service.seconds)
  for (const { from, ms } of freezes) thaws.fill(from + ms, from, from + ms)
  const thawed = (/** @type {number} */ at) => Math.max(at, thaws[Math.floor(at)] ?? 0)
  const freeAt = Array(POOL).fill(0)
  const requests = arrivals(service, random).map(({ route, from, draw }) => ({ route, draw, from: thawed(from), to: thawed(from) }))
  /** Each strand of a request asks the pool when its last query has ended. */
  const strands = requests.filter(({ route }) => route in RATES).flatMap((request) => {
    const [count, queries] = request.route === 'GET /roles' ? [service.concurrency, QUERIES] : [1, 1]
    return Array.from({ length: count }, () => ({ request, at: request.from, left: queries / count }))
  }).sort((a, b) => a.at - b.at)
  for (let strand; (strand = strands.shift());) {
    const client = freeAt.indexOf(Math.min(...freeAt))
    const at = freeAt[client] = thawed(Math.max(freeAt[client], strand.at) + QUERY_MS * slowness * factor(random, 0.15))
    strand.request.to = Math.max(strand.request.to, at)
    const place = strands.findIndex((other) => other.at > at)
    if (strand.left > 1) strands.splice(place < 0 ? strands.length : place, 0, { ...strand, at, left: strand.left - 1 })
  }
  return requests.map(({ route, from, to, draw }) => {
    const status = route === 'GET /check' ? statusOf(service, draw) : '200'
    if (status === 'guarded') return { route: '(unmatched)', from, to: from + service.costMs, status: '401' }
    if (status === 'none') return { route, from, to: from + service.timeoutMs, status }
    const remoteMs = route === 'POST /login' ? service.remoteMs * slowness * factor(random, 0.1) : 0
    const ms = (to - from + service.costMs * factor(random, 0.5) + remoteMs) * (remoteMs && draw < service.slowShare ? service.tail : 1)
    return { route, from, to: thawed(from + ms), status }
  })
}

/** @type {(route: string, requests: Request[], from: number, to: number) => object[]} */
function routeIn (route, requests, from, to) {
  const own = requests.filter((request) => request.route === route && request.from < to && request.to >= from)
  const [ended, open] = [own.filter((request) => request.to < to), own.filter((request) => request.to >= to)]
  /** @type {Record<string, number>} */
  const statuses = {}
  for (const { status } of ended) statuses[status] = (statuses[status] ?? 0) + 1
  const oldestNs = Math.round(1e6 * (to - Math.min(to, ...open.map((request) => request.from))))
  const [errors, duration] = [(statuses[500] ?? 0) + (statuses.none ?? 0), series(ended.map((request) => request.to - request.from))]
  return own.length > 0 ? [{ route, statuses, errors, loopNs: 0, duration, open: { count: open.length, oldestNs } }] : []
}

/**
 * One run, with a line for each second, until the last client has its answer or gives up. Each run is slower or faster as a whole.
 * @type {(service: Service, random: Random, hour: number) => string}
 */
function recording (service, random, hour) {
  const [slowness, run] = [factor(random, 0.06), String(random())]
  const freezes = freezesOf(service, random)
  const requests = serve(service, random, slowness, freezes)
  const routes = [...new Set(requests.map(({ route }) => route))]
  const seconds = service.isCutOff ? service.seconds : Math.ceil(Math.max(...requests.map(({ to }) => to).filter(Number.isFinite)) / 1000)
  return Array.from({ length: seconds }, (_, seq) => {
    const [from, to] = [1000 * seq, 1000 * (seq + 1)]
    const costMs = service.costMs * slowness * factor(random, 0.08)
    const tasks = requests.filter((request) => request.from >= from && request.from < to).map(() => costMs)
    const starved = freezes.filter((freeze) => freeze.from >= from && freeze.from < to).map(({ ms }) => ms)
    const busy = series([...tasks, ...starved])
    return `${JSON.stringify({
      format: 'loopscope',
      version: 2,
      run,
      seq,
      origin: { pid: 1, threadId: 0, node: '22.0.0', labels: {} },
      features: FEATURES,
      from: hour * HOUR_MS + from,
      to: hour * HOUR_MS + to,
      startupNs: 0,
      waitNs: Math.max(1e9 - busy.total, 0),
      starvedNs: Math.round(1e6 * starved.reduce((sum, ms) => sum + ms, 0)),
      requests: tasks.length,
      dropped: 0,
      largeDrains: 0,
      taskSquares: Math.round(tasks.length * (1000 * costMs) ** 2),
      tasksByPhase: {},
      stalls: { count: 0, totalNs: 0, byCause: {}, recent: [] },
      blockers: [],
      series: { busy },
      profile: { strings: [], functions: [], frames: [], stacks: [], samples: [] },
      routes: routes.flatMap((route) => routeIn(route, requests, from, to)),
    })}\n`
  }).join('')
}

/**
 * Two sides in a folder, to which rounds are added. Each is given by how it differs from a healthy service.
 * @param {string} directory
 * @param {Partial<Service>} before
 * @param {Partial<Service>} after how it differs from `before`
 * @param {number} seed
 */
function simulate (directory, before, after, seed) {
  const random = seeded(seed)
  const services = [{ ...HEALTHY, ...before }, { ...HEALTHY, ...before, ...after }]
  const files = ['before', 'after'].map((side) => path.join(directory, `${side}.ndjson`))
  for (const file of files) fs.writeFileSync(file, '')
  let rounds = 0

  /** @type {(wanted: number) => string[]} */
  function record (wanted) {
    for (; rounds < wanted; rounds++) files.forEach((file, side) => fs.appendFileSync(file, recording(services[side], random, rounds)))
    return files
  }

  /** @param {number} wanted rounds */
  function compare (wanted) {
    const [beforeFile, afterFile] = record(wanted)
    return readComparison([beforeFile], [afterFile]).comparison
  }

  /** As `loopscope ab` does. */
  function experiment () {
    const looks = []
    for (let round = 1; ; round++) {
      if (!isTimeToLook(round) && round < MOST_ROUNDS) continue
      looks.push(compare(round))
      if (isSettled(looks, round / MOST_ROUNDS) || round === MOST_ROUNDS) return { verdict: looks[looks.length - 1].verdict, rounds }
    }
  }

  return { record, compare, experiment }
}

module.exports = { simulate }
