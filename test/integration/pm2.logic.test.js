'use strict'

const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { ROOT, project, startNode, tempDir } = require('../support/child')

const APP = `const loopscope = require('loopscope')
setTimeout(() => {
  const { status, reason, tasks } = loopscope.metrics()
  loopscope.stop()
  require('fs').writeFileSync(process.env.name + '.tmp', JSON.stringify({ status, reason, hasTasks: tasks !== null }))
  require('fs').renameSync(process.env.name + '.tmp', process.env.name + '.json')
}, 300)
setTimeout(() => {}, 60_000)`

test("every variable works from PM2's env in cluster mode", { timeout: 90_000 }, async (t) => {
  const envs = {
    off: { LOOPSCOPE: 'off' },
    phases: { LOOPSCOPE: 'phases' },
    disable: { LOOPSCOPE_DISABLE: 'gc' },
    record: { LOOPSCOPE_RECORD: 'recordings/' },
  }
  const cwd = project({ 'app.js': APP })
  const apps = Object.entries(envs).map(([name, env]) => {
    return { name, env, cwd, script: 'app.js', exec_mode: 'cluster', instances: 1, node_args: ['-r', ROOT] }
  })
  // The daemon's own directory is not the apps'.
  const home = tempDir()
  fs.writeFileSync(path.join(home, 'apps.json'), JSON.stringify({ apps }))
  const env = { PM2_HOME: home, PM2_DISABLE_VERSION_CHECK: 'true', PM2_DISCRETE_MODE: 'true' }
  const pm2 = (...args) => startNode([require.resolve('pm2/bin/pm2'), ...args], { cwd: home, env })
  const daemon = pm2('start', 'apps.json', '--no-daemon')
  t.after(() => {
    daemon.child.kill('SIGINT')
    return daemon.ended
  })

  async function seenBy(name) {
    const file = path.join(cwd, `${name}.json`)
    while (!fs.existsSync(file)) await sleep(100, null, { signal: t.signal })
    return JSON.parse(fs.readFileSync(file, 'utf8'))
  }
  assert.deepEqual(await seenBy('off'), { status: 'stopped', reason: null, hasTasks: false })
  assert.deepEqual(await seenBy('phases'), { status: 'running', reason: null, hasTasks: false })
  assert.match((await seenBy('disable')).reason, /LOOPSCOPE_DISABLE has gc/)
  assert.equal((await seenBy('record')).status, 'running')
  assert.equal(fs.readdirSync(path.join(cwd, 'recordings')).length, 1)
})
