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
const HOUR = 3600
const MOST_SECONDS = 30
const MOST_BYTES = 200e6
const REPORT_PEAK = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS*1024))"

/**
 * One pod in twenty restarts and one in twenty misses five minutes of scrapes. The last two refuse 1% more of a route.
 * @type {(index: number, pods: number) => import('./canary/pod').Pod}
 */
function podAt(index, pods) {
  const isCanary = index >= pods - 2
  const moment = (index * 37) % HOUR
  return {
    labels: { job: 'sso', service: 'sso', instance: `10.0.${index >> 8}.${index % 256}:9464`, version: isCanary ? 'new' : 'old' },
    seed: index,
    ...isCanary && { refused: 0.03 },
    ...index % 20 === 0 && { starts: [-HOUR, moment] },
    ...index % 20 === 1 && { answers: (second) => Math.abs(second - moment) > 150 },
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
    for (let index = 0; index < pods; index++) {
      const series = seriesOfPod(podAt(index, pods), { fromMs, seconds: HOUR })
      samples += series.reduce((sum, { instants }) => sum + instants.length, 0)
      await prometheus.write(series)
    }
    const { seconds, peakBytes, comparison } = await timeCanary([
      '--stable=version=old', '--canary=version=new', `--since=${new Date(fromMs).toJSON()}`, `--prometheus=${prometheus.url}`, '--json',
    ])
    const { verdict, summary, evidence } = comparison
    // A command that skipped its input would meet every target.
    if (verdict !== 'regressed' || evidence.before < pods - 2) throw new Error(`${verdict}, from ${evidence.before} processes: ${summary[0]}`)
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
