'use strict'

// LoopscopeNotMeasuring, in promtool, on what real processes export.

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT, tempDir } = require('../support/child')
const { needs, runProgram } = require('../support/other-programs')
const { RULES_DIR } = require('./prometheus-server')

const APP = `
  const loopscope = require(${JSON.stringify(ROOT)})
  const { text } = require(${JSON.stringify(path.join(ROOT, 'prometheus.js'))})
  const turns = setInterval(() => {}, 5)
  const scrapes = []
  setTimeout(() => scrapes.push(text()), 300)
  setTimeout(() => {
    clearInterval(turns)
    console.log(JSON.stringify({ scrapes: [...scrapes, text()], reason: loopscope.metrics().reason }))
  }, 1200)`

/** In a mount namespace of its own, with an empty directory over the main thread's files. */
const WITHOUT_THREAD_FILES = ['unshare', '--map-root-user', '--mount', 'sh', '-c', 'mount -t tmpfs none /proc/$$/task/$$ && exec "$@"', 'sh']
const canHideFiles = spawnSync(WITHOUT_THREAD_FILES[0], [...WITHOUT_THREAD_FILES.slice(1), 'true']).status === 0

const samplesOf = (text) => new Map(text.match(/^loopscope_(status|phase_seconds).*/gm).map((line) => line.split(' ')))

/** Each series goes on for 20 minutes as it did between the two scrapes. */
function check({ prefix = [], env }, reason, fires) {
  const [program, ...args] = [...prefix, process.execPath, '-e', APP]
  const seen = JSON.parse(runProgram(program, args, { env }).stdout)
  assert.match(seen.reason, reason)
  const [first, second] = seen.scrapes.map(samplesOf)
  assert.equal(second.get('loopscope_status{status="degraded"}'), '1')
  const series = [...second].map(([series, value]) => ({ series, values: `${Number(value).toFixed(9)}+${(value - first.get(series)).toFixed(9)}x20` }))
  const expectation = { expr: 'count(ALERTS{alertname="LoopscopeNotMeasuring", alertstate="firing"})', eval_time: '18m', exp_samples: fires ? [{ labels: '{}', value: 1 }] : [] }
  const file = path.join(tempDir(), 'test.yml')
  fs.writeFileSync(file, JSON.stringify({
    rule_files: [path.join(RULES_DIR, 'alerting-rules.yml')],
    tests: [{ interval: '1m', input_series: series, promql_expr_test: [expectation] }],
  }))
  runProgram('promtool', ['test', 'rules', file], {})
}

const options = needs('promtool')

test("it is quiet without /proc's scheduler files", { skip: options.skip || (!canHideFiles && 'this system allows no user namespace') }, () => {
  check({ prefix: WITHOUT_THREAD_FILES }, /no \/proc\/thread-self\/schedstat/, false)
})

test('it is quiet without the sampler and the hooks in V8', options, () => {
  check({ env: { LOOPSCOPE_DISABLE: 'sampler,tasks,gc,scheduling' } }, /LOOPSCOPE_DISABLE has tasks/, false)
})

test('it fires when the phases are merged', options, () => {
  check({ env: { LOOPSCOPE_DISABLE: 'private-fields' } }, /merged into check/, true)
})
