'use strict'

// The series of a simulated pod, as Prometheus would have scraped them. Times are in seconds.

const { BUCKETS } = require('../../lib/exporters/prometheus/buckets')

const SCRAPE_INTERVAL = 15
/** Each one's share of the requests, and its median duration. */
const ROUTES = { 'GET /check': [0.7, 0.003], 'GET /userinfo': [0.15, 0.012], 'POST /token': [0.08, 0.02], 'POST /login': [0.05, 0.07], 'GET /groups': [0.02, 0.04] }
const SPREAD_OF_DURATIONS = 0.4
const COLD_FOR = 30

const USUAL = {
  /** Requests a second. */
  rate: 100,
  /** The loop's time for a request, and for each second without any. */
  cost: 0.0004,
  overhead: 0.01,
  /** How much one pod's machine differs from another's. */
  spread: 0.06,
  /** `GET /groups` holds the loop for this long in one drain. */
  drain: 0,
  /** These three are of `GET /userinfo`. */
  refused: 0.02,
  hung: 0,
  slowness: 1,
  /** When its processes began, from the start of the series. */
  starts: [-86_400],
  /** @type {(second: number) => boolean} */
  answers: () => true,
}

/** @typedef {Partial<typeof USUAL> & { labels: Record<string, string>, seed: number }} Pod */

/** @param {number} seed */
function randomness(seed) {
  let state = (Math.imul(seed + 1, 2654435761) >>> 1) % 2147483646 + 1
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform())
  /** @param {number} mean */
  function count(mean) {
    if (mean > 20) return Math.max(0, Math.round(mean + Math.sqrt(mean) * normal()))
    let events = 0
    for (let left = mean + Math.log(uniform()); left > 0; left += Math.log(uniform())) events++
    return events
  }
  return { uniform, normal, count }
}

/** @type {(bound: number, median: number) => number} */
const shareWithin = (bound, median) => 1 / (1 + (median / bound) ** (1.7 / SPREAD_OF_DURATIONS))
/** @type {(bound: number) => string} */
const le = (bound) => (bound === Infinity ? '+Inf' : String(bound))

/**
 * What one interval between scrapes adds to each series.
 * @param {typeof USUAL} pod
 * @param {{ seconds: number, slowdown: number, random: ReturnType<typeof randomness> }} interval
 * @param {(name: string, amount: number, labels?: Record<string, string>) => void} add
 */
function serve(pod, { seconds, slowdown, random }, add) {
  const cost = pod.cost * slowdown
  let [requests, drains] = [0, 0]
  for (const [route, [share, usual]] of Object.entries(ROUTES)) {
    const { refused, hung, slowness } = route === 'GET /userinfo' ? pod : USUAL
    const [expected, median] = [pod.rate * share * seconds, usual * slowness * slowdown]
    let [ended, below] = [0, 0]
    for (const bound of [...BUCKETS.routes, Infinity]) {
      const within = shareWithin(bound, median)
      ended += random.count(expected * (within - below))
      below = within
      add('route_duration_seconds_bucket', ended, { route, le: le(bound) })
    }
    const refusals = Math.min(random.count(ended * refused), ended)
    const stuck = random.count(expected * hung)
    add('route_duration_seconds_sum', ended * median * Math.exp(SPREAD_OF_DURATIONS ** 2 / 2), { route })
    add('route_statuses_total', ended - refusals, { route, status: '200' })
    add('route_statuses_total', refusals, { route, status: '401' })
    for (const name of ['duration_seconds_count', 'requests_total']) add(`route_${name}`, ended, { route })
    for (const name of ['errors_total', 'abandoned_total']) add(`route_${name}`, 0, { route })
    for (const name of ['open_requests', 'unanswered_requests']) add(`route_${name}`, stuck, { route })
    if (route === 'GET /groups' && pod.drain > 0) drains = ended
    add('route_loop_seconds_total', ended * (cost + (route === 'GET /groups' ? pod.drain : 0)), { route })
    requests += ended + stuck
  }

  const stretches = [[cost, requests], [0.001, Math.round(pod.overhead * seconds * 1000)], [pod.drain, drains]]
  const sum = (/** @type {(length: number) => number} */ of) => stretches.reduce((all, [length, count]) => all + of(length) * count, 0)
  const busy = sum((length) => length)
  for (const bound of [...BUCKETS.lag, Infinity]) {
    add('lag_seconds_bucket', Math.round(1e6 * (seconds - sum((length) => Math.max(length - bound, 0)))), { le: le(bound) })
  }
  for (const bound of [...BUCKETS.tasks, Infinity]) {
    add('task_seconds_bucket', sum((length) => Number(length <= bound)), { le: le(bound) })
    add('drain_seconds_bucket', pod.drain <= bound ? drains : 0, { le: le(bound) })
  }
  for (const [phase, share] of Object.entries({ timers: 0.02, pending: 0, idlePrepare: 0, poll: 0.9, check: 0.07, close: 0.01 })) {
    add('phase_seconds_total', busy * share, { phase })
  }
  for (const [kind, share] of Object.entries({ minor: 0.02, major: 0.005, incremental: 0.001, weakcb: 0 })) {
    add('gc_seconds_total', busy * share, { kind })
  }
  if (pod.drain > 0) add('blocker_seconds_total', drains * pod.drain, { function: 'expandGroups', file: '/srv/groups.js' })
  const squares = sum((length) => length ** 2)
  const totals = {
    lag_seconds_count: Math.round(1e6 * seconds),
    lag_seconds_sum: 1e6 * squares / 2,
    wait_seconds_total: seconds - busy,
    cpu_seconds_total: busy,
    starved_seconds_total: 0,
    iterations_total: sum(() => 1),
    requests_total: requests,
    stall_seconds_total: 0,
    task_seconds_sum: busy,
    task_squares_total: squares,
    drain_seconds_sum: drains * pod.drain,
    large_drains_total: drains,
    storms_total: drains,
    microtasks_total: 8 * requests + 2000 * drains,
    unrouted_seconds_total: pod.overhead * seconds,
  }
  for (const [name, amount] of Object.entries(totals)) add(name, amount)
}

/**
 * @param {Pod} given
 * @param {{ fromMs: number, seconds: number }} range
 * @returns {import('./receiver').Series[]}
 */
function seriesOfPod({ labels, seed, ...given }, { fromMs, seconds }) {
  const [pod, random] = [{ ...USUAL, ...given }, randomness(seed)]
  const machine = Math.exp(pod.spread * random.normal())
  /** @type {(import('./receiver').Series & { total: number })[]} */
  const all = []
  /** @type {import('./receiver').Series} */
  const up = { labels: { __name__: 'up', job: labels.job, instance: labels.instance }, instants: [], values: [] }
  let last = -Infinity
  for (let second = random.uniform() * SCRAPE_INTERVAL; second < seconds; second += SCRAPE_INTERVAL) {
    const start = pod.starts.filter((each) => each < second).at(-1)
    if (start === undefined) continue
    if (start > last) for (const series of all) series.total = 0
    const slowdown = machine * Math.exp(0.05 * random.normal()) * (second - start < COLD_FOR ? 3 : 1)
    const [at, answers] = [Math.round(fromMs + second * 1000), pod.answers(second)]
    let index = 0
    serve(pod, { seconds: second - Math.max(start, last), slowdown, random }, (name, amount, own) => {
      const series = (all[index++] ??= { labels: { __name__: `loopscope_${name}`, ...labels, ...own }, instants: [], values: [], total: 0 })
      series.total += amount
      // As in the exporter, a status has no series until it is sent.
      if (!answers || (own?.status && series.total === 0)) return
      series.instants.push(at)
      series.values.push(series.total)
    })
    up.instants.push(at)
    up.values.push(Number(answers))
    last = second
  }
  return [...all, up].filter(({ instants }) => instants.length > 0)
}

module.exports = { seriesOfPod }
