'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { gunzipSync } = require('node:zlib')
const { Profile } = require('pprof-format')
const { run } = require('../support/child')
const { startPod } = require('../support/pod')

async function answerOf(url, options) {
  const response = await fetch(url, options)
  return [response.status, await response.text()]
}

test('it serves the scrape, the recent past and the profile, and refuses the rest with a reason', async (t) => {
  const { admin, block } = await startPod(t, 'sso-a')
  await block(100)
  assert.match((await answerOf(`${admin}/metrics`))[1], /^# TYPE loopscope_/m)
  assert.match((await answerOf(`${admin}/recording?windowMs=60000`))[1], /^{"format":"loopscope".*"host":"sso-a"/)
  assert.match((await answerOf(`${admin}/profile?format=folded`))[1], /renderReport/)
  const pprof = Buffer.from(await (await fetch(`${admin}/profile`)).arrayBuffer())
  assert.ok(Profile.decode(gunzipSync(pprof)).stringTable.strings.includes('renderReport'))
  assert.deepEqual(await answerOf(`${admin}/recording`, { method: 'HEAD' }), [200, ''])

  const refusals = {
    '/': [404, /the paths are \/metrics, \/recording, \/profile/],
    '/recording?windowMs=1': [400, /windowMs must be a number from 1000 to 900000, not 1\n/],
    '/recording?windowMs=15m': [400, /not '15m'/],
    '/recording?windowMs=': [400, /not ''/],
    '/recording?format=pprof': [400, /unknown option 'format'; the known ones are windowMs/],
    '/profile?format=%1b%0a': [400, /^[ -~]*'pprof', 'cpuprofile' or 'folded'[ -~]*\n$/],
    '/metrics?__proto__=1': [400, /unknown option '__proto__'; there are none/],
  }
  for (const [path, [status, message]] of Object.entries(refusals)) {
    const answer = await answerOf(admin + path)
    assert.equal(answer[0], status, path)
    assert.match(answer[1], message)
  }
  assert.equal((await answerOf(`${admin}/recording`, { method: 'POST' }))[0], 405)
})

test('four are built at a time, the scrape is never refused, and clients that leave free their places', async () => {
  const rounds = await run(async ({ sleep }) => {
    const [{ once }, http, handle] = [require('node:events'), require('node:http'), require('loopscope/http').handler()]
    let held = []
    const server = http.createServer((...exchange) => held.push(exchange)).listen(0, '127.0.0.1')
    await once(server, 'listening')
    async function round(paths, { leaves = false } = {}) {
      held = []
      const requests = paths.map((path) => http.get({ host: '127.0.0.1', port: server.address().port, path, agent: false }))
      const statuses = requests.map((request) => once(request, 'response').then(([answer]) => answer.resume().statusCode, () => null))
      while (held.length < paths.length) await sleep(5)
      const closed = held.map(([, response]) => once(response, 'close'))
      for (const exchange of held.sort(([a], [b]) => b.url.localeCompare(a.url))) handle(...exchange)
      if (leaves) for (const request of requests) request.destroy()
      await Promise.all(closed)
      await require('loopscope').dump()
      return (await Promise.all(statuses)).sort()
    }
    const crowd = await round([...Array(6).fill('/recording'), '/profile', '/metrics'])
    await round(Array(4).fill('/recording'), { leaves: true })
    const later = await round(Array(4).fill('/recording'))
    server.close()
    return [crowd, later]
  })
  assert.deepEqual(rounds, [[200, 200, 200, 200, 200, 429, 429, 429], [200, 200, 200, 200]])
})

test('mounted in Express, it leaves other paths to the application', async () => {
  const answers = await run(async () => {
    const app = require('express')().use('/loop', require('loopscope/http').handler()).use((request, response) => response.end('own'))
    const server = app.listen(0, '127.0.0.1')
    await require('node:events').once(server, 'listening')
    const get = (path) => fetch(`http://127.0.0.1:${server.address().port}${path}`).then((response) => response.text())
    const texts = await Promise.all(['/loop/recording', '/loop/other', '/profile'].map(get))
    server.close()
    server.closeAllConnections()
    return texts.map((text) => text.slice(0, 9))
  })
  assert.deepEqual(answers, ['{"format"', 'own', 'own'])
})

test('switched off, it says so', async (t) => {
  const { admin } = await startPod(t, 'sso-a', {}, { env: { LOOPSCOPE: 'off' } })
  for (const path of ['/recording', '/profile']) assert.match((await answerOf(admin + path)).join(' '), /^503 loopscope: monitoring is off/)
})
