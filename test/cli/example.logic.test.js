'use strict'

const assert = require('node:assert/strict')
const { fork } = require('node:child_process')
const { once } = require('node:events')
const { after, before, describe, it } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { request, logIn } = require('../../examples/sso/client')
const { DEMO_USERS } = require('../../examples/sso/demo-users')
const { STYLES, startService, runLoad } = require('../../examples/sso/harness')

const [ada, grace] = DEMO_USERS

const login = (body) => () => ({
  method: 'POST',
  path: '/login',
  body: typeof body === 'string' ? body : JSON.stringify(body),
})
const get = (path, header = (token) => `Bearer ${token}`) => (token) => ({
  path,
  headers: header ? { authorization: header(token) } : {},
})

function changeSubject(token) {
  const [header, payload, signature] = token.split('.')
  const claims = { ...JSON.parse(Buffer.from(payload, 'base64url')), sub: grace.username }
  return `Bearer ${header}.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.${signature}`
}

// Name, request, status, and fields that the body must have.
const CASES = [
  ['a login', login(grace), 200, { token: 'grace', expiresIn: 7200 }],
  ['a token check', get('/check'), 200, { username: 'ada' }],
  ['a team', get('/groups?name=team-0-0'), 200, { groups: 1, members: 3, applications: ['app-0'] }],
  ['a department', get('/groups?name=dept-3'), 200, { name: 'dept-3', groups: 50 }],
  ['the largest group', get('/groups?name=everyone'), 200, { groups: 2001 }],
  ['a wrong password', login({ ...ada, password: grace.password }), 401, { error: 'invalid_credentials' }],
  ['an unknown user', login({ ...ada, username: '__proto__' }), 401, { error: 'invalid_credentials' }],
  ['a numeric password', login({ ...ada, password: 1 }), 400, { error: 'missing_credentials' }],
  ['a null body', login('null'), 400, { error: 'missing_credentials' }],
  ['an empty body', login(''), 400, { error: 'invalid_json' }],
  ['cut JSON', login(JSON.stringify(ada).slice(0, -1)), 400, { error: 'invalid_json' }],
  ['a huge body', login('x'.repeat(100_000)), 413, { error: 'body_too_large' }],
  ['no token', get('/check', null), 401, { error: 'missing_token' }],
  ['another scheme', get('/check', (token) => `Basic ${token}`), 401, { error: 'missing_token' }],
  ['a malformed token', get('/check', () => 'Bearer x.y.z'), 401, { error: 'invalid_token' }],
  ['an altered token', get('/check', changeSubject), 401, { error: 'invalid_token' }],
  ['a group with no token', get('/groups?name=everyone', null), 401, { error: 'missing_token' }],
  ['no group', get('/groups'), 400, { error: 'missing_group' }],
  ['an unknown group', get('/groups?name=%zz'), 404, { error: 'unknown_group' }],
  ['an unknown path', get('/nowhere'), 404, { error: 'not_found' }],
  ['a wrong method', get('/login'), 404, { error: 'not_found' }],
  ['a malformed URL', get('//'), 400, { error: 'invalid_url' }],
]

/** Each process signs with its own key, so an issued token is compared by whose it is. */
async function ask({ port, token }, build) {
  const { status, headers, text } = await request(port, build(token))
  const body = JSON.parse(text)
  if (body.token) body.token = (await ask({ port, token: body.token }, get('/check'))).body.username
  return { status, headers: { ...headers, date: null }, body }
}

const loginsIn = ({ routes }) => routes.find(({ route }) => route === 'POST /login')?.requests

/** The figures are gathered on another thread, and lack the latest requests for a moment. */
async function metricsOnce(service, isComplete) {
  for (let tries = 1; ; tries++) {
    const metrics = await service.metrics()
    if (isComplete(metrics) || tries === 100) return metrics
    await sleep(100)
  }
}

describe('the example service', () => {
  const services = []

  before(async () => {
    for (const style of STYLES) {
      const service = await startService({ style })
      services.push(service)
      service.token = await logIn(service.port)
    }
  })
  after(() => Promise.all(services.map((service) => service.stop())))

  for (const [name, build, status, fields] of CASES) {
    it(`answers ${name} identically in every style`, async () => {
      const [first, ...others] = await Promise.all(services.map((service) => ask(service, build)))
      assert.equal(first.status, status)
      assert.deepEqual(first.body, { ...first.body, ...fields })
      for (const other of others) assert.deepEqual(other, first)
    })
  }

  it('serves its metrics', async () => {
    assert.equal(typeof (await services[0].metrics()).utilization, 'number')
  })

  it('names its routes, and keeps no other path', async () => {
    const names = (await services[0].metrics()).routes.map(({ route }) => route)
    for (const name of ['POST /login', 'GET /check', 'GET /groups']) assert.ok(names.includes(name), names.join())
    assert.doesNotMatch(names.join(), /nowhere|everyone/)
  })

  it('fills its thread pool in a rush of costly logins', async (t) => {
    const service = await startService({ env: { SCRYPT_LOG_COST: '14' } })
    t.after(() => service.stop())
    assert.equal((await runLoad({ port: service.port, scenario: 'login-rush', amount: 64 })).failures, 0)
    // Half of the load, and the login that got its token.
    const metrics = await metricsOnce(service, (each) => loginsIn(each) >= 33)
    assert.equal(loginsIn(metrics), 33)
    assert.ok(metrics.threadPool.wait.maxMs > 10, JSON.stringify(metrics.threadPool))
  })

  it('takes the mixed load at the rate asked for', async () => {
    const progress = []
    const onProgress = ({ requests }) => progress.push(requests)
    const result = await runLoad({ port: services[0].port, seconds: 1, rate: 120, onProgress })
    assert.equal(result.requests, 120)
    assert.equal(result.failures, 0)
    assert.ok(result.elapsedMs > 900)
    assert.ok(result.latency.p50Ms > 0 && result.latency.p50Ms <= result.latency.p99Ms)
    assert.ok(progress.length > 0)
  })

  it('takes an exact amount of token checks', async () => {
    const result = await runLoad({ port: services[1].port, scenario: 'check-only', amount: 101 })
    assert.equal(result.requests, 101)
    assert.equal(result.failures, 0)
  })

  it('logs no credentials, even at debug level', async () => {
    for (const style of STYLES) {
      const { port, stop, output } = await startService({ style, env: { LOG_LEVEL: 'debug' } })
      let token
      try {
        token = await logIn(port)
        for (const [, build] of CASES) await request(port, build(token))
      } finally {
        await stop()
      }
      assert.match(output(), /request refused/)
      for (const secret of [ada.password, grace.password, token.split('.')[2]]) {
        assert.ok(!output().includes(secret), `${style} logged a credential`)
      }
    }
  })

  for (const signal of ['SIGTERM', 'SIGINT']) {
    it(`exits normally on ${signal}`, async () => {
      const service = await startService()
      assert.deepEqual(await service.stop(signal), { code: 0, signal: null })
    })
  }

  for (const listening of [true, false]) {
    it(`exits normally when its parent disconnects ${listening ? 'later' : 'at once'}`, async () => {
      const options = { execArgv: [], stdio: 'ignore', timeout: 20_000, killSignal: 'SIGKILL' }
      const child = fork(require.resolve('../../examples/sso/server'), options)
      const exited = once(child, 'exit')
      if (listening) await Promise.race([once(child, 'message'), exited])
      child.disconnect()
      assert.deepEqual(await exited, [0, null])
    })
  }

  it('names a bad option', async () => {
    const { port } = services[0]
    await assert.rejects(startService({ style: 'generators' }), /--style must be one of/)
    await assert.rejects(startService({ env: { SCRYPT_LOG_COST: 'high' } }), /SCRYPT_LOG_COST must be/)
    await assert.rejects(runLoad({ port, scenario: 'all' }), /scenario must be/)
    await assert.rejects(runLoad({ port, seconds: Infinity }), /seconds must be/)
    await assert.rejects(runLoad({ port, rate: 0 }), /rate must be/)
  })
})
