'use strict'

// What `detail: 'auto'` gives up. A saturated service has 20 stalls and 20 storms planted in it, and five functions that
// time themselves. Its figures are set beside those of a twin with 'full', with which it takes turns.
//
//   node benches/coverage.js [--seconds 60]

const { once } = require('node:events')
const { parseArgs } = require('node:util')
const { CONNECTIONS, connectLoad } = require('./requests/load')
const { startChild } = require('./support/child')
const { startMonitoring } = require('./support/monitoring')
const { positiveNumber, runScript } = require('./support/script')

const FAULTS = 20
const WARM_UP_MS = 4000
const TURN_REQUESTS = 8 * CONNECTIONS

/** Five functions, each of which does its own work. They are compiled from text so that each has a name and a loop. */
function timedFunctions() {
  return ['one', 'two', 'three', 'four', 'five'].map((name, index) => {
    const loop = `for (let i = 0; i < ${(index + 1) * 4000} * size; i++) x = Math.imul(x, 31) ^ i`
    /** @type {(size: number) => number} */
    const work = require('node:vm').runInThisContext(`(function ${name} (size) { let x = 1; ${loop}; return x })`, `/${name}.js`)
    return { work, ms: 0 }
  })
}

function plantedStall() {
  for (const end = performance.now() + 70; performance.now() < end;);
}

async function plantedStorm() {
  for (let microtask = 0; microtask < 2000; microtask++) await null
}

/** @param {{ detail: 'auto' | 'full' }} input */
async function serve({ detail }) {
  const loopscope = startMonitoring({ detail })
  const functions = timedFunctions()
  /** @type {(() => unknown)[]} */
  const faults = []
  const reader = loopscope.reader()
  let [named, sum] = [0, 0]
  /** @type {(index: number) => void} */
  const call = (index) => {
    const start = performance.now()
    sum ^= functions[index].work(0.25 - Math.log(Math.random()))
    functions[index].ms += performance.now() - start
  }
  loopscope.on('stall', ({ stack }) => { named += Number(stack?.some((frame) => frame.function === plantedStall.name) ?? 0) })
  const app = require('fastify').fastify().get('/', async () => {
    call(0)
    await new Promise((resolve) => setImmediate(() => resolve(call(1))))
    call(2)
    await new Promise((resolve) => process.nextTick(() => resolve(call(3))))
    await faults.shift()?.()
    call(4)
    return { sum }
  })
  process.on('message', (request) => {
    if (request === 'plant') return void faults.push(plantedStall, plantedStorm)
    process.send?.({ metrics: reader.metrics(), named, own: functions.map(({ work, ms }) => [work.name, ms]) })
    for (const each of functions) each.ms = 0
  })
  await app.listen({ host: '127.0.0.1', port: 0 })
  return { request: 'GET / HTTP/1.1\r\nHost: bench\r\n\r\n', port: /** @type {import('node:net').AddressInfo} */ (app.server.address()).port }
}

/** @typedef {{ metrics: any, named: number, own: [string, number][] }} Reading */

/** @type {(auto: Reading, full: Reading) => void} */
function print(auto, full) {
  const percent = (/** @type {number} */ share) => `${(share * 100).toFixed(1)}%`
  const errors = (/** @type {(metrics: any) => any} */ pick) => Object.fromEntries(
    ['count', 'p50Ms', 'p90Ms', 'p99Ms', 'p999Ms'].map((key) => [key, percent(pick(auto.metrics)[key] / pick(full.metrics)[key] - 1)]))
  const { coverage, hotspots, microtasks, tasks } = auto.metrics
  const pointsOff = auto.own.map(([name, ms]) => {
    return Math.abs((hotspots.find((/** @type {any} */ each) => each.function === name)?.totalMs ?? 0) - ms) / tasks.totalMs * 100
  })
  console.log(`Node ${process.version}, with a coverage of ${percent(coverage)}. 'auto' against 'full':`)
  console.table({ tasks: errors((of) => of.tasks), drains: errors((of) => of.microtasks.drains) })
  console.log(`The five hotspots are within ${Math.max(...pointsOff).toFixed(1)} points of their own clocks.`)
  console.log(`Of ${FAULTS} each, ${auto.named} stalls were named and ${microtasks.storms} storms counted.`)
}

async function main() {
  const { values } = parseArgs({ options: { seconds: { type: 'string', default: '60' } } })
  const measureMs = 2000 * positiveNumber('seconds', values.seconds)
  const twins = ['auto', 'full'].map((detail) => startChild(__filename, 'serve', { detail }))
  try {
    const loads = await Promise.all(twins.map(async ({ result }) => connectLoad(await result)))
    const loadFor = async (/** @type {number} */ ms) => {
      for (const end = performance.now() + ms; performance.now() < end;) for (const load of loads) await load(TURN_REQUESTS)
    }
    const read = () => Promise.all(twins.map(async ({ child }) => {
      child.send('read')
      return (await once(child, 'message'))[0]
    }))
    await loadFor(WARM_UP_MS)
    await read()
    for (let fault = 0; fault < FAULTS; fault++) {
      for (const { child } of twins) child.send('plant')
      await loadFor(measureMs / FAULTS)
    }
    const [auto, full] = await read()
    print(auto, full)
  } finally {
    await Promise.all(twins.map(({ stop }) => stop()))
  }
}

module.exports = { serve }

if (require.main === module) runScript(main)
