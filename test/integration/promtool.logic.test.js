'use strict'

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { ROOT, run } = require('../support/child')
const { needs, needsPythonModule } = require('../support/other-programs')
const { RULES_DIR } = require('./prometheus-server')

const options = needs('promtool')

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync('promtool', args, { cwd: RULES_DIR, input, encoding: 'utf8' })
  assert.ifError(error)
  assert.equal(status, 0, stdout + stderr)
}

test('the configuration and the rules are valid', options, () => promtool(['check', 'config', 'prometheus.yml']))

test("the rules' unit tests pass", options, () => promtool(['test', 'rules', 'rules.test.yml', 'canary.test.yml']))

test('each alert names its service, and links to a section of the diagnosis', () => {
  const headings = fs.readFileSync(path.join(ROOT, 'docs', 'diagnosis.md'), 'utf8').match(/^#+ .*/gm)
  const anchors = headings.map((heading) => heading.toLowerCase().replace(/[^\w ]/g, '').trim().replaceAll(' ', '-'))
  for (const alert of fs.readFileSync(path.join(RULES_DIR, 'alerting-rules.yml'), 'utf8').split('- alert: ').slice(1)) {
    assert.match(alert, /summary:[^]*or \$labels\.service \$labels\.job/)
    assert.ok(anchors.includes(/runbook_url: node_modules\/loopscope\/docs\/diagnosis\.md#(.*)/.exec(alert)?.[1]), alert)
  }
})

/** From text(), from a registry, and from that as OpenMetrics. */
function expositions() {
  return run(async ({ loopscope, startWorker, settle }) => {
    const { register, text, includeWorkers } = require('loopscope/prometheus')
    const { register: registry } = require('prom-client')
    register(registry)
    includeWorkers()
    await require('node:events').once(startWorker(() => require('loopscope/prometheus').reportToMain('a"b')), 'exit')
    loopscope.withRoute('a"} 1\\ # é', () => {})
    const http = require('node:http')
    // A stall that is starved belongs to no request, and one that waits is not starved.
    const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300)
    const server = http.createServer((_, response) => response.end(block())).listen(0, '127.0.0.1')
    await require('node:events').once(server, 'listening')
    const headers = { traceparent: '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01' }
    const request = http.get({ host: '127.0.0.1', port: server.address().port, agent: false, headers })
    await require('node:events').once(request, 'response').then(([response]) => response.resume())
    server.close()
    await settle()
    const plain = await registry.metrics()
    registry.setContentType(require('prom-client').Registry.OPENMETRICS_CONTENT_TYPE)
    return [text(), plain, await registry.metrics()]
  }, { options: { labels: { version: 'a"} 1\nb\\', 'app.name': 'é', le: 'x', route: 'z', '': 'y' } } })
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
  assert.match(input, /^loopscope_route_duration_seconds_bucket/m)
  assert.match(input, / # \{trace_id=/)
  const program = `import sys
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse
print(sum(len(family.samples) for family in parse(sys.stdin.read())))`
  const { stdout, stderr } = spawnSync(python ?? 'python3', ['-c', program], { input, encoding: 'utf8' })
  assert.equal(Number(stdout), input.match(/^loopscope_/gm).length, stderr)
})
