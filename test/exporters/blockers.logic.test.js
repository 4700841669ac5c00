'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('../support/child')
const { near } = require('../support/expect')

test('both exporters count the time of what keeps blocking, under the function to change', async () => {
  const { text, deltas, blockers } = await run(async ({ loopscope, inPhase }) => {
    const { pbkdf2Sync } = require('node:crypto')
    function loadOnce() { pbkdf2Sync('a', 'b', 100_000, 32, 'sha512') }
    function checkPassword() { pbkdf2Sync('a', 'b', 50_000, 32, 'sha512') }
    const producer = require('loopscope/otel').producer({ temporality: 'delta' })
    const deltas = []
    await inPhase('timers', loadOnce)
    for (let round = 0; round < 2; round++) {
      await loopscope.measure(async () => { for (let i = 0; i < 10; i++) await inPhase('timers', checkPassword) })
      const { metrics } = (await producer.collect()).resourceMetrics.scopeMetrics[0]
      deltas.push(...metrics.find(({ descriptor }) => descriptor.name === 'loopscope.blocker.time').dataPoints)
    }
    return { deltas, text: require('loopscope/prometheus').text(), blockers: loopscope.metrics().blockers }
  }, { options: { labels: { version: '1.5.0', file: 'mine' } } })

  const [, seconds] = text.match(/^loopscope_blocker_seconds_total\{function="checkPassword",file="\/.*\/app\.js",version="1.5.0",label_file="mine"\} (\S+)$/m)
  assert.doesNotMatch(text, /loadOnce/)
  near(seconds * 1000, blockers.find(({ caller }) => caller?.function === 'checkPassword').totalMs, 1e-6, 'the counter')
  const own = deltas.filter(({ attributes }) => attributes.function === 'checkPassword' && attributes.file.endsWith('/app.js'))
  near(own[0].value + own[1].value, Number(seconds), 1e-6, 'the deltas')
})
