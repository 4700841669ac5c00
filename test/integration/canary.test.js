'use strict'

// Four versions of the example run side by side under a real Prometheus, and record as well.

const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { logIn, request } = require('../../examples/sso/client')
const { startService } = require('../../examples/sso/harness')
const { project, tempDir } = require('../support/child')
const { cli, refused } = require('../support/cli')
const { near } = require('../support/expect')
const { needs } = require('../support/other-programs')
const { eventually, startPrometheus } = require('./prometheus-server')

const SECONDS = 20
const RATE = 48
const STABLE_PROCESSES = 4
const MOST_ROUNDS = 4
const LARGE_GROUP_EVERY = 12

// A port that takes one valid token in twenty for a bad one.
const LOCKS_OUT = `
  let checks = 0
  require('node:diagnostics_channel').subscribe('http.server.request.start', ({ request }) => {
    if (request.url === '/check' && ++checks % 20 === 0) request.headers.authorization = 'Bearer stale'
  })`

/** One load for all, since a load process for each would take the machine. Each is sent its large group in its turn. */
async function sendLoad(services) {
  const tokens = await Promise.all(services.map(({ port }) => logIn(port)))
  const [began, answers] = [performance.now(), []]
  for (let tick = 0; tick < SECONDS * RATE; tick++) {
    for (const [index, { port }] of services.entries()) {
      const isTurn = tick % LARGE_GROUP_EVERY === Math.floor(index * LARGE_GROUP_EVERY / services.length)
      answers.push(request(port, { path: isTurn ? '/groups?name=everyone' : '/check', headers: { authorization: `Bearer ${tokens[index]}` } }))
      await sleep(began + (tick + index / services.length) * 1000 / RATE - performance.now())
    }
  }
  await Promise.all(answers)
}

test('a live canary', needs('prometheus'), async (t) => {
  const [record, fault] = [`${tempDir()}/`, path.join(project({ 'fault.js': LOCKS_OUT }), 'fault.js')]
  const versions = [
    ...Array(STABLE_PROCESSES).fill({ version: 'old' }),
    { version: 'faithful', style: 'await-yield' },
    { version: 'lost-yield', style: 'await' },
    { version: 'locks-out', style: 'await-yield', execArgv: ['-r', fault] },
  ]
  const services = await Promise.all(versions.map((each) => startService({ ...each, loopscope: { record, recordIntervalMs: 1000 } })))
  t.after(() => Promise.all(services.map((service) => service.stop())))
  const prometheus = await startPrometheus('sso', services.map(({ port }) => port))
  t.after(() => prometheus.stop())
  await eventually(async () => assert.equal((await prometheus.query('up == 1')).length, services.length))

  const sources = { Prometheus: `--prometheus=${prometheus.url}`, recordings: record }
  let until
  const compare = (version, source) => cli(['canary', '--stable=version=old', `--canary=version=${version}`, source, until, '--json'])
  // On a noisy machine one round is inconclusive, and its advice is to wait. The first verdict that decides stands.
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    await sendLoad(services)
    until = `--until=${new Date().toJSON()}`
    const answers = await Promise.all(Object.values(sources).map((source) => compare('faithful', source)))
    const verdicts = answers.map(({ stdout, stderr }) => JSON.parse(stdout || assert.fail(stderr)).verdict)
    t.diagnostic(`faithful, after round ${round}: ${verdicts}`)
    if (verdicts.includes('regressed') || !verdicts.includes('inconclusive')) break
  }

  const ownTimes = []
  for (const [name, source] of Object.entries(sources)) {
    const canary = (version) => compare(version, source)
    async function judged(version, expected) {
      const { code, stdout, stderr } = await canary(version)
      const comparison = JSON.parse(stdout || assert.fail(stderr))
      t.diagnostic(`${version}, from ${name}: ${comparison.verdict}. ${comparison.summary.join(' ')}`)
      assert.equal(code, expected, `${comparison.verdict}: ${comparison.summary}`)
      assert.deepEqual([comparison.evidence.before, comparison.evidence.after], [STABLE_PROCESSES, 1])
      return comparison
    }

    await t.test(`from ${name}, a faithful port passes`, () => judged('faithful', 0))
    await t.test(`from ${name}, a lost yield is regressed`, async () => {
      assert.match((await judged('lost-yield', 1)).summary.join(' '), /It is microtasks/)
    })
    await t.test(`from ${name}, a status shift is regressed`, async () => {
      const { summary, changes } = await judged('locks-out', 1)
      assert.match(summary.join(' '), /401.*GET \/check rose/)
      near(changes.find(({ metric }) => metric === 'route.statusShare.401').after, 0.05, 0.05, 'the share')
      ownTimes.push(changes.find(({ metric }) => metric === 'own.msPerRequest').before)
    })
    await t.test(`from ${name}, a version that is not there is an error`, async () => {
      refused(await canary('missing'), /has version=missing.*found .*faithful/)
    })
  }
  await t.test('both sources give the same figures', () => near(ownTimes[0], ownTimes[1], 0.1, 'own time'))
})
