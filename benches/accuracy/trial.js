'use strict'

// One row of benches/accuracy.js: KIND TASK_MS SECONDS. Prints each function's relative error.

const loopscope = require('../..')

const [kind, taskMs, seconds] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])]
const NAMES = ['one', 'two', 'four']
const text = JSON.stringify(Array.from({ length: 40 }, (_, id) => ({ id, name: `user-${id}` })))

const ARITHMETIC = 'for (let i = 0; i < units * 1000; i++) sum = (sum * 31 + i) | 0'
// V8 inlines no function whose bytecode is this long.
const PADDING = 'if (units < 0) {' + 'sum += text.indexOf(sum);'.repeat(80) + '}'
const body = {
  javascript: `${PADDING}; ${ARITHMETIC}`,
  native: 'for (let i = 0; i < units; i++) sum += JSON.parse(text).length',
  inlined: ARITHMETIC,
}[kind]

// Long tasks call the three many times, since only a caller that is hot has them inlined.
const source = `(text, spent) => {
${NAMES.map((name) => `function ${name} (units) { let sum = 0; ${body}; return sum }`).join('\n')}
  return function task (units, rounds) {
    let sum = 0
    for (let round = 0; round < rounds; round++) {
      const t0 = performance.now(); sum += one(units)
      const t1 = performance.now(); sum += two(2 * units)
      const t2 = performance.now(); sum += four(4 * units)
      const t3 = performance.now()
      spent[0] += t1 - t0; spent[1] += t2 - t1; spent[2] += t3 - t2
    }
    return sum
  }
}`
const spent = new Float64Array(3)
const task = require('node:vm').runInThisContext(source, `${__dirname}/work.js`)(text, spent)

async function main () {
  task(1, 2000)
  const began = performance.now()
  task(4, 500)
  const unitMs = (performance.now() - began) / 2000
  const rounds = kind === 'inlined' ? Math.ceil(taskMs) : 1
  const units = Math.max(1, Math.round(taskMs / rounds / unitMs))
  spent.fill(0)
  const { metrics } = await loopscope.measure(() => new Promise((resolve) => {
    const end = performance.now() + seconds * 1000
    ;(function next () {
      if (performance.now() > end) return resolve(null)
      task(units, rounds)
      setImmediate(next)
    })()
  }))
  // The functions' clocks include collections and starved time, which hotspots leave out.
  const pausedMs = Object.values(metrics.gc ?? {}).reduce((sum, pauses) => sum + pauses.totalMs, metrics.starvedMs ?? 0)
  const ownShare = 1 - pausedMs / metrics.busy.totalMs
  const errors = NAMES.map((name, index) => {
    const found = metrics.hotspots?.find((hotspot) => hotspot.function === name)?.totalMs ?? 0
    return [name, found / (spent[index] * ownShare) - 1]
  })
  console.log(JSON.stringify(Object.fromEntries(errors)))
}

main()
