'use strict'

// How well hotspots match work that times itself: three functions share each task 1:2:4.
//
//   node benches/accuracy.js [SECONDS for each row]

const { execFileSync } = require('node:child_process')
const path = require('node:path')

const SECONDS = process.argv[2] ?? '6'
const TARGET = 0.1

console.log(`Node ${process.version}. The error of each function's hotspot against its own clock; the target is ${TARGET * 100}%.`)
const rows = []
for (const kind of ['javascript', 'native', 'inlined']) {
  for (const taskMs of [0.2, 5, 200]) {
    const trial = [path.join(__dirname, 'accuracy', 'trial.js'), kind, String(taskMs), SECONDS]
    /** @type {Record<string, number>} */
    const errors = JSON.parse(execFileSync(process.execPath, trial, { encoding: 'utf8' }))
    const shown = Object.entries(errors).map(([name, error]) => [name, `${(error * 100).toFixed(1)}%`])
    rows.push({ kind, taskMs, ...Object.fromEntries(shown), met: Object.values(errors).every((error) => Math.abs(error) <= TARGET) })
  }
}
console.table(rows)
