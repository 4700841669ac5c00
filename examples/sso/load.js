'use strict'

// Sends load to the service. It runs as a process of its own, so that its work is not on the measured loop.

const { parseArgs } = require('node:util')
const autocannon = require('autocannon')
const { logIn } = require('./client')
const { MAX_REQUESTS, planLoad, kindAt, requestsByKind } = require('./load-plan')

const PACED_LANES = 100
const SATURATED_LANES = 16
const PROGRESS_INTERVAL_MS = 250
const GRACE_SECONDS = 5

// autocannon's figures are whole milliseconds and separate for each instance, so we keep our own. Building
// its histograms for every lane would take a core for the first second, and show up as latency.
const UNUSED = { __custom: true, recordValue() {}, recordValueWithExpectedInterval() {}, destroy() {} }
const WITHOUT_STATISTICS = {
  histograms: { latencies: UNUSED, requests: UNUSED, throughput: UNUSED },
  skipAggregateResult: true,
}

/**
 * @typedef {import('./load-plan').Plan} Plan
 * @typedef {import('./load-plan').Kind} Kind
 * @typedef {{ delayMs: number, amount: number, rate?: number }} Lane one connection
 * @typedef {{ p50Ms: number, p90Ms: number, p99Ms: number, maxMs: number }} Latency
 * @typedef {{ elapsedMs: number, requests: number, failures: number }} Progress
 *
 * @typedef {object} LoadResult
 * @property {number} elapsedMs
 * @property {number} requests answered, not counting the one login that precedes the run
 * @property {number} failures planned requests with no 200 answer; connection errors when only time is planned
 * @property {Latency} latency of all requests
 * @property {Latency} checkLatency of token checks alone: the bystanders of a large expansion
 */

/**
 * autocannon sends each second's quota in one burst. Many small instances, started at even offsets
 * within the first second, turn that into a nearly steady stream.
 * @param {Plan} plan
 * @returns {Lane[]}
 */
function planLanes({ rate, amount }) {
  const total = amount ?? MAX_REQUESTS
  const count = Math.min(total, rate === null ? SATURATED_LANES : Math.min(rate, PACED_LANES))
  /** @type {(whole: number, lane: number) => number} */
  const share = (whole, lane) => Math.floor(whole / count) + (lane < whole % count ? 1 : 0)
  /** @param {number} lane */
  const pacedAmount = (lane) => {
    const perSecond = /** @type {number} */ (rate)
    return share(perSecond, lane) * Math.floor(total / perSecond) + share(total % perSecond, lane)
  }
  return Array.from({ length: count }, (_, lane) =>
    rate === null
      ? { delayMs: 0, amount: share(total, lane) }
      : { delayMs: (1000 * lane) / count, amount: pacedAmount(lane), rate: share(rate, lane) },
  )
}

/**
 * @param {number[]} samples
 * @returns {Latency}
 */
function percentiles(samples) {
  const sorted = Float64Array.from(samples).sort()
  /** @param {number} quantile */
  const at = (quantile) => sorted[Math.ceil(quantile * sorted.length) - 1] ?? 0
  return { p50Ms: at(0.5), p90Ms: at(0.9), p99Ms: at(0.99), maxMs: at(1) }
}

/**
 * @param {Plan} plan
 * @param {string} token
 * @param {(progress: Progress) => void} onProgress
 * @returns {Promise<LoadResult>} leaves connections open: the caller exits
 */
function sendLoad(plan, token, onProgress) {
  const requests = requestsByKind(token)
  const latencies = /** @type {number[]} */ ([])
  const checkLatencies = /** @type {number[]} */ ([])
  const startedAt = performance.now()
  let sent = 0
  let failures = 0

  const progress = () => ({ elapsedMs: performance.now() - startedAt, requests: latencies.length, failures })

  return new Promise((resolve, reject) => {
    /** @param {number} unanswered */
    function finish(unanswered) {
      failures += unanswered
      resolve({ ...progress(), latency: percentiles(latencies), checkLatency: percentiles(checkLatencies) })
    }

    /** @param {Lane} lane */
    function startLane({ amount, rate }) {
      /** @type {Kind} */
      let kind = 'check'
      /** @param {autocannon.Request} defaults */
      function setupRequest(defaults) {
        kind = kindAt(plan.scenario, sent++)
        return { ...defaults, ...requests[kind], headers: { ...requests[kind].headers } }
      }
      const options = {
        ...WITHOUT_STATISTICS,
        url: `http://127.0.0.1:${plan.port}`,
        connections: 1,
        amount,
        connectionRate: rate,
        bailout: 10,
        requests: [plan.scenario === 'check-only' ? requests.check : { setupRequest }],
      }
      autocannon(options, (error) => error && reject(error))
        .on('reqError', () => plan.amount === null && failures++)
        .on('response', (_client, status, _bytes, latencyMs) => {
          if (status !== 200) failures++
          latencies.push(latencyMs)
          if (kind === 'check') checkLatencies.push(latencyMs)
          if (latencies.length === (plan.amount ?? MAX_REQUESTS)) finish(0)
        })
    }

    for (const lane of planLanes(plan)) setTimeout(startLane, lane.delayMs, lane)
    setInterval(() => onProgress(progress()), PROGRESS_INTERVAL_MS)
    const limitSeconds = plan.seconds + (plan.rate === null ? 0 : GRACE_SECONDS)
    setTimeout(() => finish(plan.amount === null ? 0 : plan.amount - latencies.length), limitSeconds * 1000)
  })
}

function readPlan() {
  const text = /** @type {const} */ ({ type: 'string' })
  const { values } = parseArgs({
    options: { port: text, scenario: text, seconds: text, rate: text, amount: text },
  })
  /** @param {string | undefined} value */
  const number = (value) => (value === undefined ? undefined : Number(value))
  return planLoad({
    port: Number(values.port),
    scenario: /** @type {Plan['scenario'] | undefined} */ (values.scenario),
    seconds: number(values.seconds),
    rate: number(values.rate),
    amount: number(values.amount),
  })
}

async function main() {
  // Load must not outlive whoever asked for it.
  process.on('disconnect', () => process.exit(1))
  const plan = readPlan()
  const token = await logIn(plan.port)
  const result = await sendLoad(plan, token, (progress) => process.send?.({ progress }))
  const exit = () => process.exit(result.failures > 0 ? 1 : 0)
  if (process.send) process.send({ result }, exit)
  else process.stdout.write(`${JSON.stringify(result, null, 2)}\n`, exit)
}

main().catch((error) => {
  process.stderr.write(`${error.message}\n`, () => process.exit(2))
})
