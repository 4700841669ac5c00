'use strict'

// node benches/canary.js [--pods 1000]
//
// Judges an hour of a simulated fleet in a real Prometheus, which must be on the PATH. Exits 1 if a target is missed.

const { execFile } = require('node:child_process')
const { parseArgs } = require('node:util')
const { seriesOfPod } = require('./canary/pod')
const { startReceiver } = require('./canary/receiver')
const { megabytes, printMachine, printRows, progress, whole } = require('./support/report')
const { positiveInteger, runScript } = require('./support/script')

const FLEET = 1000
const CANARIES = 2
const SIMULATIONS = 37
const HOUR = 3600
const MOST_SECONDS = 30
const MOST_BYTES = 200e6
const REPORT_PEAK = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS*1024))"

/**
 * One pod in twenty restarts and one in twenty misses five minutes of scrapes. The last two refuse 1% more of a route.
 * @type {(index: number, pods: number) => Partial<import('./canary/pod').Pod> | undefined}
 */
function oddityOf(index, pods) {
  const moment = (index * 37) % HOUR
  if (index >= pods - CANARIES) return { refused: 0.03 }
  if (index % 20 === 0) return { starts: [-HOUR, moment] }
  if (index % 20 === 1) return { answers: (second) => Math.abs(second - moment) > 150 }
}

/**
 * The usual pods repeat a few simulations, which would otherwise take minutes.
 * @param {number} pods
 * @param {number} fromMs
 */
function* fleetOf(pods, fromMs) {
  /** @type {import('./canary/receiver').Series[][]} */
  const usual = []
  for (let seed = 0; seed < pods; seed++) {
    const labels = { job: 'sso', service: 'sso', instance: `10.0.${seed >> 8}.${seed % 256}:9464`, version: seed < pods - CANARIES ? 'old' : 'new' }
    const oddity = oddityOf(seed, pods)
    const simulate = () => seriesOfPod({ labels, seed, ...oddity }, { fromMs, seconds: HOUR })
    const series = oddity ? simulate() : (usual[seed % SIMULATIONS] ??= simulate())
    yield series.map((each) => ({ ...each, labels: { ...each.labels, instance: labels.instance } }))
  }
}

/** @type {(args: string[]) => Promise<{ seconds: number, peakBytes: number, comparison: import('../lib/native/analysis').Comparison }>} */
function timeCanary(args) {
  const began = performance.now()
  return new Promise((resolve, reject) => {
    execFile(process.execPath, ['--import', REPORT_PEAK, require.resolve('../bin/loopscope.js'), 'canary', ...args], (_, stdout, stderr) => {
      if (!stdout) return reject(new Error(stderr))
      resolve({ seconds: (performance.now() - began) / 1000, peakBytes: Number(stderr.trim().split('\n').at(-1)), comparison: JSON.parse(stdout) })
    })
  })
}

runScript(async () => {
  const { values } = parseArgs({ options: { pods: { type: 'string', default: String(FLEET) } } })
  const pods = positiveInteger('pods', values.pods)
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2))
  printMachine()

  const prometheus = await startReceiver()
  try {
    progress(`Writing an hour of ${whole(pods)} pods`)
    const fromMs = Date.now() - HOUR * 1000
    let samples = 0
    for (const series of fleetOf(pods, fromMs)) {
      samples += series.reduce((sum, { instants }) => sum + instants.length, 0)
      await prometheus.write(series)
    }
    const { seconds, peakBytes, comparison } = await timeCanary([
      '--stable=version=old', '--canary=version=new', `--since=${new Date(fromMs).toJSON()}`, `--prometheus=${prometheus.url}`, '--json',
    ])
    const { verdict, summary, evidence } = comparison
    // A command that skipped its input would meet every target.
    if (verdict !== 'regressed' || evidence.before < pods - CANARIES) throw new Error(`${verdict}, from ${evidence.before} processes: ${summary[0]}`)
    progress(summary[0])

    /** @type {(met: boolean) => boolean | undefined} */
    const ifWholeFleet = (met) => (pods === FLEET ? met : undefined)
    const rows = [
      {
        measure: `Time to judge ${whole(pods)} pods (${whole(samples)} samples)`,
        ours: `${seconds.toFixed(1)} s`,
        target: `under ${MOST_SECONDS} s`,
        met: ifWholeFleet(seconds < MOST_SECONDS),
      },
      { measure: 'Peak RSS', ours: megabytes(peakBytes), target: `under ${megabytes(MOST_BYTES)}`, met: ifWholeFleet(peakBytes < MOST_BYTES) },
    ]
    printRows(rows)
    if (rows.some(({ met }) => met === false)) process.exitCode = 1
  } finally {
    prometheus.stop()
  }
})
