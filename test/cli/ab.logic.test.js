'use strict'

const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { describe, test } = require('node:test')
const { waitUntil } = require('../../lib/cli/ab/wait')
const { readReport } = require('../../lib/cli/recordings')
const { service, load, startAb, runAb, textOf, pidsOf, isRunning, assertNothingLeft } = require('../support/ab')
const { project } = require('../support/child')
const { cli, refused } = require('../support/cli')

/** The budget is too small for a second round, and the load too quick to be cut off by it. */
const ONE_ROUND = { budget: '6s', before: `sleep 3; ${service()}` }

async function listening(handler) {
  const server = http.createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return { server, port: server.address().port }
}

// Most of these only wait, so they share the time.
describe('ab', { concurrency: 5 }, () => {
  test('takes turns until a new block is confirmed, and keeps what it recorded', async () => {
    const app = await runAb({ after: service('blocks'), load: load(2200), warmup: '0', json: true, html: 'page.html', record: undefined })
    const { verdict, evidence } = JSON.parse(app.stdout)
    assert.deepEqual([verdict, app.code], ['regressed', 1], app.stderr)
    const turns = [...app.stderr.matchAll(/Round \d+, (\w+): ready/g)].map(([, name]) => name)
    assert.deepEqual(turns.slice(0, 8), ['before', 'after', 'after', 'before', 'before', 'after', 'after', 'before'])
    assert.match(app.stderr, /regressed so far, to be confirmed\n.*After \d+ rounds: regressed\n/s)
    assert.deepEqual([evidence.before, evidence.after], [turns.length / 2, turns.length / 2])
    assert.match(textOf(app, 'page.html'), /renderSlowly/)
    assertNothingLeft(app)

    const [, kept] = app.stderr.match(/^Recordings and logs: (.*)$/m)
    const again = await cli(['compare', '--before', `${kept}/before`, '--after', `${kept}/after`, '--warmup', '0', '--json'])
    assert.equal(again.stdout, app.stdout)
  })

  for (const [fate, command] of [['gives up', load('100 3000')], ['waits for ever', load(100)]]) {
    test(`a side that hangs is a regression, when the load ${fate}`, async () => {
      const app = await runAb({ after: service('hangs'), load: command })
      assert.equal(app.code, 1, app.stderr)
      assert.match(app.stdout, /^Verdict: regressed\n.*after side's event loop hung/s)
      assert.doesNotMatch(app.stderr, /Round 2/)
      assertNothingLeft(app)
    })

    test(`a request that is never answered is a regression, when the load ${fate}`, async () => {
      const app = await runAb({ after: service('forgets'), load: command })
      assert.equal(app.code, 1, app.stderr)
      assert.match(app.stdout, /^Verdict: regressed\n.*after side's answer to a request had not begun/s)
      assertNothingLeft(app)
    })
  }

  test('stops when the budget is spent, with every request recorded and none of the load', async () => {
    const app = await runAb({ ...ONE_ROUND, json: true })
    const { verdict, warnings } = JSON.parse(app.stdout)
    assert.deepEqual([verdict, app.code], ['inconclusive', 2])
    assert.match(warnings.join('\n'), /time budget of 6 s allowed 1 round, and it takes 3/)
    const { answered, nodeOptions } = JSON.parse(textOf(app, 'out/logs/after-1-load.log'))
    const { runs, figures } = readReport([path.join(app.cwd, 'out', 'after')])
    assert.deepEqual([runs, figures.requests, nodeOptions], [1, answered, null])
    assert.match(textOf(app, 'out/logs/after-1.log'), /asked to stop/)
  })

  test('runs a side through npm start, and reports its crash', async () => {
    const cwd = project({ 'package.json': JSON.stringify({ scripts: { start: service('crashes') } }) })
    const app = await runAb({ after: 'npm start' }, { cwd, env: { npm_config_update_notifier: 'false' } })
    refused(app, /the after side (exited with code 1|stopped listening) under load\nCommand: npm start\n.*\| Error: planted crash/s)
    assertNothingLeft(app)
  })

  test('--ready holds the load back until the URL answers', async () => {
    const { server, port } = await listening()
    await new Promise((resolve) => server.close(resolve))
    const flags = { before: service('slow-start'), after: 'exit 5', ready: `http://127.0.0.1:${port}/health` }
    const app = await runAb(flags, { env: { PORT: port } })
    assert.ok(JSON.parse(textOf(app, 'out/logs/before-1-load.log')).answered >= 5)
    refused(app, /the after side exited with code 5 before it was ready/)
  })

  test('--ready refuses a server that is there already', async () => {
    const { server, port } = await listening((_, response) => response.end())
    const app = await runAb({ ready: `http://127.0.0.1:${port}/` }).finally(() => server.close())
    refused(app, /answers although no side is running/)
  })

  const FAILURES = {
    'a side that never listens': [
      { before: service('deaf'), 'ready-timeout': '4s' },
      /the before side was not ready in 4 s: no watched process listens.*\| connecting to the database\n/s,
    ],
    'a side that goes to the background': [
      { before: `${service()} & echo $! >> pids` },
      /before side exited with code 0 before it was ready.*must stay in the foreground/s,
    ],
    'a crash behind a supervisor': [{ before: `${service('crashes')}; sleep 60` }, /before side stopped listening under load/],
    'a side that is not recorded': [{ before: `LOOPSCOPE=off ${service()}` }, /nothing was recorded of the before side/],
    'a load that fails': [
      { after: service('fails') },
      /the load exited with code 7 against the after side.*\| request failed: 500\n.*never answered 1 request to/s,
    ],
    'a load that misses the side': [{ load: 'true' }, /the load never connected to the before side, which listens on port \d+/],
    'a load that never ends': [{ load: load(60_000), budget: '1s' }, /load against the before side was still running/],
  }
  for (const [name, [flags, message]] of Object.entries(FAILURES)) {
    test(`${name} is an error that says so`, async () => {
      const app = await runAb(flags)
      refused(app, message)
      assertNothingLeft(app)
    })
  }

  const FAMILY = { skip: process.platform !== 'linux' && 'processes outside the group are found through /proc' }
  for (const signal of ['SIGINT', 'SIGTERM']) {
    test(`${signal} ends workers, daemons and the load, even those that ignore it`, FAMILY, async () => {
      const app = startAb({ before: service('family stubborn'), load: load(60_000) })
      // The primary, two workers, two that left the group, and the load.
      assert.ok(await waitUntil(() => pidsOf(app).length === 6, { timeoutMs: 30_000 }), app.stderr)
      app.child.kill(signal)
      await app.ended
      assert.deepEqual([app.signal, app.stdout], [signal, ''])
      assertNothingLeft(app)
      assert.equal(textOf(app, 'out/logs/before-1.log').match(/asked to stop/g).length, 4)
      assert.deepEqual(fs.readdirSync(app.cwd).sort(), ['out', 'pids'])
    })
  }

  test('the commands end even if ab is killed outright', async () => {
    const app = startAb({ before: service('stubborn'), load: 'sleep 1; echo $$ >> pids; exec sleep 60' })
    assert.ok(await waitUntil(() => pidsOf(app).length === 2, { timeoutMs: 30_000 }), app.stderr)
    app.child.kill('SIGKILL')
    await waitUntil(() => !pidsOf(app).some(isRunning), { timeoutMs: 20_000 })
    assertNothingLeft(app)
  })

  test('a mistake is named before anything is started', async () => {
    const used = project()
    fs.mkdirSync(path.join(used, 'after'))
    fs.writeFileSync(path.join(used, 'after', '1.ndjson'), '')
    for (const [flags, message] of [
      [{ load: undefined }, /ab needs --load with a command/],
      [{ ready: 'localhost:3000' }, /--ready needs a URL/],
      [{ budget: '10' }, /--budget needs a duration with its unit/],
      [{ 'ready-timeout': '0' }, /--ready-timeout must be more than 0/],
      [{ record: used }, /after is not empty/],
    ]) {
      const app = await runAb(flags)
      refused(app, message)
      assert.deepEqual(pidsOf(app), [])
    }
    refused(await cli(['ab', '--before', 'node', 'old.js']), /old\.js belongs to no option; put each command in quotes/)
  })
})
