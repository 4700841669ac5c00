'use strict'

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const { test } = require('node:test')
const { run } = require('../support/child')
const { needs, needsPythonModule } = require('../support/other-programs')
const { RULES_DIR } = require('./prometheus-server')

const options = needs('promtool')

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync('promtool', args, { cwd: RULES_DIR, input, encoding: 'utf8' })
  assert.ifError(error)
  assert.equal(status, 0, stdout + stderr)
}

test('the configuration and the rules are valid', options, () => promtool(['check', 'config', 'prometheus.yml']))

test("the rules' unit tests pass", options, () => promtool(['test', 'rules', 'rules.test.yml']))

/** From text(), from a registry, and from that as OpenMetrics. */
function expositions() {
  return run(async ({ startWorker, settle, spin }) => {
    const { register, text, includeWorkers } = require('loopscope/prometheus')
    const { register: registry } = require('prom-client')
    register(registry)
    includeWorkers()
    await require('node:events').once(startWorker(() => require('loopscope/prometheus').reportToMain('a"b')), 'exit')
    spin(60)
    await settle()
    const plain = await registry.metrics()
    registry.setContentType(require('prom-client').Registry.OPENMETRICS_CONTENT_TYPE)
    return [text(), plain, await registry.metrics()]
  }, { options: { labels: { version: 'a"} 1\nb\\', 'app.name': 'é', le: 'x', '': 'y' } } })
}

test('the exposition passes the linter, with awkward labels and a worker pool', options, async () => {
  for (const text of (await expositions()).slice(0, 2)) {
    assert.match(text, /thread="a\\"b"/)
    promtool(['check', 'metrics'], text)
  }
})

const { python, skip } = needsPythonModule('prometheus_client')

test("the Python client's strict OpenMetrics parser accepts every sample", { skip }, async () => {
  const input = (await expositions()).at(-1)
  const program = `import sys
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse
print(sum(len(family.samples) for family in parse(sys.stdin.read())))`
  const { stdout, stderr } = spawnSync(python ?? 'python3', ['-c', program], { input, encoding: 'utf8' })
  assert.equal(Number(stdout), input.match(/^loopscope_/gm).length, stderr)
})
