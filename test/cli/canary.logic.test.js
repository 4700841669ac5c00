'use strict'

// What `canary` refuses. The servers here stand for what can come between it and Prometheus.

const assert = require('node:assert/strict')
const { once } = require('node:events')
const http = require('node:http')
const { test } = require('node:test')
const { cli, refused } = require('../support/cli')

const SIDES = ['--stable', 'version=1', '--canary', 'version=2']
const TOKEN = 'c2VjcmV0.token'
const EMPTY = { status: 'success', data: { resultType: 'matrix', result: [] } }

async function against(respond, { token = TOKEN, path = '' } = {}) {
  const requests = []
  const server = http.createServer((request, response) => {
    requests.push(request)
    request.resume().on('end', () => respond(response, request))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  if (!respond) await new Promise((resolve) => server.close(resolve))
  const ended = await cli(['canary', ...SIDES, '--prometheus', url + path], { env: { LOOPSCOPE_PROMETHEUS_TOKEN: token } })
  server.close()
  assert.ok(!ended.stderr.includes('c2VjcmV0'), ended.stderr)
  return { ...ended, requests }
}

const json = (status, body) => (response) => response.writeHead(status).end(JSON.stringify(body))

test('the token goes to the path that was given, as it was saved in a file, and is never printed', async () => {
  const echo = (response, { headers }) => json(400, { status: 'error', error: `bad header ${headers.authorization}` })(response)
  const ended = await against(echo, { token: `${TOKEN}\r\n`, path: '/prometheus/' })
  refused(ended, /\/prometheus refused a query \(HTTP 400\): bad header Bearer \[token\]/)
  const [{ url, headers }] = ended.requests
  assert.deepEqual([url, headers.authorization], ['/prometheus/api/v1/query_range', `Bearer ${TOKEN}`])
  refused(await against(echo, { token: `${TOKEN}\nmore` }), /LOOPSCOPE_PROMETHEUS_TOKEN has a space, a line break/)
})

const FAILURES = {
  'a server that is down': [null, /gave no whole answer: .*ECONNREFUSED/],
  'a wrong token': [json(401, {}), /denied access \(HTTP 401\): check the token in LOOPSCOPE_PROMETHEUS_TOKEN/],
  'a query that times out': [json(503, { status: 'error', errorType: 'timeout', error: 'query timed out' }), /refused a query \(HTTP 503\): query timed out/],
  'a warning': [json(200, { ...EMPTY, warnings: ['store 2 is down'] }), /gave a partial answer: store 2 is down/],
  'an answer that is marked as partial': [json(200, { ...EMPTY, isPartial: true }), /gave a partial answer/],
  'an answer that is cut off': [(response) => response.write('{"status":', () => response.destroy()), /gave no whole answer/],
  'a web page': [(response) => response.end('<html>'), /gave no query result \(HTTP 200\): check the URL/],
  'a redirect': [(response) => response.writeHead(302, { location: '/login' }).end(), /redirects \(HTTP 302\)/],
}

for (const [name, [respond, message]] of Object.entries(FAILURES)) {
  test(`${name} is an error, and no verdict`, async () => refused(await against(respond), message))
}

test('bad usage names its cause, and no password', async () => {
  const usages = [
    [['--canary', 'version=2', 'recordings'], /needs --stable/],
    [['--stable', 'version=1', '--canary', 'track=new', 'recordings'], /two values of one label/],
    [['--stable', 'version=1', '--canary', 'version=1', 'recordings'], /two values of one label/],
    [[...SIDES, '--where', 'version=3', 'recordings'], /--where cannot have version/],
    [SIDES, /either --prometheus URL or recordings/],
    [[...SIDES, '--prometheus', 'http://127.0.0.1:1', 'recordings'], /either --prometheus URL or recordings/],
    [[...SIDES, '--prometheus', '127.0.0.1:1'], /--prometheus needs a URL/],
    [[...SIDES, '--prometheus', 'http://me:hunter2@127.0.0.1:1'], /^(?![^]*hunter2).*no user or password/],
    [[...SIDES, '--prometheus', 'http://127.0.0.1:1', '--since', '2999-01-01'], /--since is not before/],
  ]
  await Promise.all(usages.map(async ([args, message]) => refused(await cli(['canary', ...args]), message)))
})
