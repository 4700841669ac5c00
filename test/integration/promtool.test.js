'use strict'

const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const { test } = require('node:test')
const { run } = require('../support/child')
const { needs } = require('../support/other-programs')
const { RULES_DIR } = require('./prometheus-server')

const options = needs('promtool')

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync('promtool', args, { cwd: RULES_DIR, input, encoding: 'utf8' })
  assert.ifError(error)
  assert.equal(status, 0, stdout + stderr)
}

test('the configuration and the rules are valid', options, () => promtool(['check', 'config', 'prometheus.yml']))

test("the rules' unit tests pass", options, () => promtool(['test', 'rules', 'rules.test.yml']))

test('the exposition passes the linter, with awkward labels and a worker pool', options, async () => {
  const texts = await run(async ({ startWorker, settle }) => {
    const { register, text, includeWorkers } = require('loopscope/prometheus')
    const { register: registry } = require('prom-client')
    register(registry)
    includeWorkers()
    await require('node:events').once(startWorker(() => require('loopscope/prometheus').reportToMain('a"b')), 'exit')
    await settle()
    return [text(), await registry.metrics()]
  }, { options: { labels: { version: 'a"} 1\nb\\', 'app.name': 'é', le: 'x', '': 'y' } } })
  for (const text of texts) {
    assert.match(text, /thread="a\\"b"/)
    promtool(['check', 'metrics'], text)
  }
})
