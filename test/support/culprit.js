'use strict'

// Plants a stall that only the sampler can name, for the survival tests. `plant` runs inside the child process.

const assert = require('node:assert/strict')
const { pbkdf2Sync } = require('node:crypto')
const { inPhase, unitsFor } = require('./kit')

const WITH_SAMPLER = { skip: process.platform !== 'linux' && 'this platform has no sampler' }
const CULPRIT_ENV = {
  CULPRIT: __filename,
  INSTANCE: require.resolve('../../lib/monitor/instance'),
  ROUGH_WORK: require.resolve('../fixtures/survival/rough-work'),
}

const CULPRIT_FRAME = 'culprit /app/culprit.js'

const hash = (rounds) => pbkdf2Sync('password', 'salt', rounds, 32, 'sha256')

/** Runs a function that is compiled only now, and gives the status and the functions of the heaviest blocker. */
async function plant(loopscope, { endsInNativeCall = true, triesLeft = 3 } = {}) {
  const body = endsInNativeCall ? `hash(${unitsFor(100, 2000, hash)})` : 'for (let i = 0; i < 2e8; i++);'
  const source = `(function culprit(hash) { ${body} }) // ${Math.random()}`
  const culprit = require('node:vm').runInThisContext(source, '/app/culprit.js')
  const { metrics } = await loopscope.measure(() => inPhase('check', () => culprit(hash)))
  const frames = (metrics.blockers[0]?.stack ?? []).map((each) => `${each.function} ${each.file}`)
  // On a busy machine an interrupt is answered late, and is then not believed.
  const wasMissed = !endsInNativeCall && !frames.includes(CULPRIT_FRAME)
  if (wasMissed && triesLeft > 0) return plant(loopscope, { endsInNativeCall, triesLeft: triesLeft - 1 })
  return { status: metrics.status, reason: metrics.reason, frames }
}

/** Without `reason` the sampler must be at work. */
function assertNamed(found, reason) {
  if (reason) assert.match(found.reason ?? '', reason)
  else assert.deepEqual([found.status, found.reason], ['running', null])
  assert.ok(found.frames.includes(CULPRIT_FRAME), `the blocker's stack is ${found.frames.join(', ')}`)
}

module.exports = { WITH_SAMPLER, CULPRIT_ENV, plant, assertNamed }
