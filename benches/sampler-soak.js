'use strict'

// npm run build:hooks && node --expose-gc benches/sampler-soak.js [--samples 10000000] [--minutes 30] [--gap-ns 8000]
//
// Floods this process with samples while it collects, deoptimises, compiles and is interrupted. Run it
// on each Node version. Exits 1 if the sampler gives up or time runs out; a crash speaks for itself.

const { parseArgs } = require('node:util')
require('../test/support/use-hooks')
const loopscope = require('..')
const { internal } = require('../lib/monitor/instance')
const { roughRound, overflowTheStack } = require('../test/fixtures/survival/rough-work')
const { megabytes, progress, whole } = require('./support/report')
const { positiveInteger, positiveNumber, runScript } = require('./support/script')

const COLLECT_EVERY_ROUNDS = 50
const OVERFLOW_EVERY_ROUNDS = 500
const PROGRESS_EVERY_MS = 30_000

async function main() {
  const { values } = parseArgs({
    options: {
      samples: { type: 'string', default: '10000000' },
      minutes: { type: 'string', default: '30' },
      'gap-ns': { type: 'string', default: '8000' },
    },
  })
  const wanted = positiveInteger('samples', values.samples)
  const deadline = performance.now() + 60_000 * positiveNumber('minutes', values.minutes)
  const gapNs = positiveInteger('gap-ns', values['gap-ns'])
  const { native } = internal
  if (!native || !global.gc) throw new Error('the soak needs the binary, and node --expose-gc')

  let [samples, rounds, reportedAt] = [0, 0, performance.now()]
  const describe = () => {
    const { status, reason } = loopscope.metrics()
    return `Node ${process.versions.node}: ${whole(samples)} samples in ${whole(rounds)} rounds and ` +
      `${whole(process.uptime())} s, ${megabytes(process.memoryUsage.rss())} resident, ${reason ?? status}`
  }
  while (samples < wanted && performance.now() < deadline) {
    const taken = native.floodSampler(gapNs)
    if (taken === null) break
    samples = taken
    await roughRound()
    if (++rounds % COLLECT_EVERY_ROUNDS === 0) global.gc()
    if (rounds % OVERFLOW_EVERY_ROUNDS === 0) overflowTheStack()
    if (performance.now() < reportedAt + PROGRESS_EVERY_MS) continue
    reportedAt = performance.now()
    progress(describe())
  }
  samples = native.floodSampler(0) ?? samples
  console.log(describe())
  if (samples < wanted) process.exitCode = 1
}

runScript(main)
