'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { run } = require('./support')

async function mountsOfEveryKind({ loopscope }, { name, forgetsPaths }) {
  const express = require(name)
  const [ok, fail] = [(req, res) => res.end(), () => { throw new Error('planted') }]
  const app = express().set('env', 'test')
  const users = express.Router().get('/', ok).get('/:id', ok).get('/:id/fail', fail)
  const tenant = express.Router().use('/users', users)
  const shared = express.Router().get('/ping', ok).get('/fail', fail)
  const hidden = express.Router().get('/:key', ok)
  const admin = express().get('/keys/:key', ok).get('/fail/:key', fail).use('/deep/:level', express().get('/leaf', ok))
  app.get('/', ok).get(['/a', '/b/:x'], ok).get(/^\/re\/(\w+)$/, ok)
  app.use('/t/:tenant', tenant).use(['/v1', '/v2'], shared).use('/admin', admin).use('/staff', admin)
  app.use(/^\/m\d+/, express.Router().get('/x', ok))
  app.use('/wrapped/:secret', (req, res, next) => hidden(req, res, next))
  if (forgetsPaths) {
    // Leaves the layers as routers before 2.3 have them. This one reads `rawPath` only to publish it.
    for (const router of [app.router, tenant, admin.router]) for (const layer of router.stack) delete layer.rawPath
  }
  return require('./client').countsAfter(loopscope, require('node:http').createServer(app), [
    'GET /admin/fail/SECRET', 'GET /t/SECRET/users/SECRET/fail', 'GET /v2/fail',
    'GET /?token=SECRET', 'GET /a', 'GET /b/SECRET', 'GET /re/SECRET',
    'GET /t/SECRET/users', 'GET /t/SECRET/users/1', 'GET /T/users/USERS/2', 'HEAD /t/SECRET/users/3',
    'GET /v1/ping', 'GET /v2/ping', 'GET /V2/ping',
    'GET /admin/keys/SECRET', 'GET /staff/keys/SECRET', 'GET /admin/deep/SECRET/leaf',
    'GET /m123/x', 'GET /wrapped/SECRET/SECRET', 'GET /SECRET', 'POST /t/SECRET/none', 'GET /t/%E0%A4/users',
  ])
}

for (const [title, input, regexpMount] of [
  ['Express 4', { name: 'express4' }, '/^\\/m\\d+/'],
  ['Express 5', { name: 'express' }, '/^\\/m\\d+/'],
  ['Express 5 with a router that keeps no paths', { name: 'express', forgetsPaths: true }, '/(unknown)'],
]) {
  test(`${title}: routes have their mounts' patterns, and nothing from a URL`, async () => {
    assert.deepEqual(await run(mountsOfEveryKind, { input }), {
      'GET /admin/fail/:key': [1, 1],
      'GET /t/:tenant/users/:id/fail': [1, 1],
      'GET /v2/fail': [1, 1],
      'GET /': [1, 0],
      'GET (/a|/b/:x)': [2, 0],
      'GET /^\\/re\\/(\\w+)$/': [1, 0],
      'GET /t/:tenant/users': [1, 0],
      'GET /t/:tenant/users/:id': [2, 0],
      'HEAD /t/:tenant/users/:id': [1, 0],
      'GET /v1/ping': [1, 0],
      'GET /v2/ping': [2, 0],
      'GET /admin/keys/:key': [1, 0],
      'GET /staff/keys/:key': [1, 0],
      'GET /admin/deep/:level/leaf': [1, 0],
      [`GET ${regexpMount}/x`]: [1, 0],
      'GET /(unknown)/:key': [1, 0],
      '(unmatched)': [3, 0],
    })
  })
}

test('a request keeps its own plain `route`, and a `route` that is not a router\'s is no name', async () => {
  const { descriptor, counts } = await run(async ({ loopscope }) => {
    let descriptor
    const app = require('express')()
    app.get('/real', (req, res) => {
      descriptor = { ...Object.getOwnPropertyDescriptor(req, 'route'), value: req.route.path }
      res.end()
    })
    app.use((req, res) => {
      req.route = { path: req.url }
      res.end()
    })
    const counts = await require('./client').countsAfter(loopscope, require('node:http').createServer(app), ['GET /real', 'GET /SECRET'])
    return { descriptor, counts }
  })
  assert.deepEqual(descriptor, { value: '/real', writable: true, enumerable: true, configurable: true })
  assert.deepEqual(counts, { 'GET /real': [1, 0], '(unmatched)': [1, 0] })
})

for (const name of ['express4', 'express']) {
  test(`${name}: the name is that of the last route that matched, whatever its handler does to \`req.route\``, async () => {
    const counts = await run(({ loopscope }, name) => {
      const express = require(name)
      const app = express()
        .all(/.*/, (req, res, next) => next())
        .use('/t/:tenant', express.Router().get('/:id', (req, res) => res.end()))
      const alone = express()
        .get('/assigned/:id', (req, res) => res.end(req.route = req.route.path))
        .get('/deleted/:id', (req, res) => res.end(String(delete req.route)))
      const server = require('node:http').createServer((req, res) => (req.url.startsWith('/t/') ? app : alone)(req, res))
      return require('./client').countsAfter(loopscope, server, ['GET /t/SECRET/1', 'GET /t/SECRET/2', 'GET /assigned/1', 'GET /deleted/1'])
    }, { input: name })
    assert.deepEqual(counts, { 'GET /t/:tenant/:id': [2, 0], 'GET /assigned/:id': [1, 0], 'GET /deleted/:id': [1, 0] })
  })

  test(`${name}: naming a route reads none of the other tenants' routers, and finds one that was added later`, async () => {
    const { counts, reads } = await run(async ({ loopscope }, name) => {
      const [express, { connect, counts }] = [require(name), require('./client')]
      const router = () => express.Router().get('/a/:id', (req, res) => res.end()).get('/b', (req, res) => res.end())
      const app = express().use('/made/:tenant', (req, res, next) => router()(req, res, next))
      for (let tenant = 0; tenant < 200; tenant++) app.use(`/t${tenant}`, router())
      const { ask, close } = await connect(require('node:http').createServer(app))
      await ask('GET /t0/b')
      let reads = 0
      const { stack } = app._router ?? app.router
      for (let at = stack.length - 100; at < stack.length; at++) {
        stack[at] = new Proxy(stack[at], { get: (layer, key) => (reads++, layer[key]) })
      }
      await ask('GET /t0/a/1')
      reads = 0
      for (const line of ['GET /t1/a/1', 'GET /made/x/b', 'GET /made/y/b']) await ask(line)
      const readsForNames = reads
      app.use('/late', router())
      await ask('GET /late/b')
      close()
      return { counts: await counts(loopscope), reads: readsForNames }
    }, { input: name })
    assert.equal(reads, 0)
    assert.deepEqual(counts, {
      'GET /t0/b': [1, 0], 'GET /t0/a/:id': [1, 0], 'GET /t1/a/:id': [1, 0], 'GET /(unknown)/b': [2, 0], 'GET /late/b': [1, 0],
    })
  })
}

test('a router that keeps no paths still gives capitals, wildcards and parameters inside a segment', async () => {
  const counts = await run(({ loopscope }) => {
    const express = require('express')
    const app = express()
    for (const path of ['/userProfiles', '/v:version/orders', '/span/:from-:to', '/files/*rest/end']) {
      app.use(path, express.Router().get('/:id', (req, res) => res.end()))
    }
    for (const layer of app.router.stack) delete layer.rawPath
    return require('./client').countsAfter(loopscope, require('node:http').createServer(app), [
      'GET /userProfiles/1', 'GET /USERPROFILES/2', 'GET /vv/orders/1', 'GET /v2/orders/1', 'GET /span/a-a%20b/1', 'GET /files/a/b/end/1',
    ])
  })
  assert.deepEqual(counts, {
    'GET /userProfiles/:id': [2, 0], 'GET /v:version/orders/:id': [2, 0], 'GET /span/:from-:to/:id': [1, 0], 'GET /files/*rest/end/:id': [1, 0],
  })
})

test('status lines stay as they were once V8 has met many shapes of response', async () => {
  const messages = await run(async () => {
    const http = require('node:http')
    const { port, close } = await require('./client').connect(http.createServer(require('express')().get('/', (req, res) => res.json({}))))
    const seen = new Set()
    for (let request = 0; request < 300; request++) {
      const response = await new Promise((resolve) => http.get({ host: '127.0.0.1', port, agent: false }, resolve))
      seen.add(response.resume().statusMessage)
    }
    close()
    return [...seen]
  })
  assert.deepEqual(messages, ['OK'])
})
