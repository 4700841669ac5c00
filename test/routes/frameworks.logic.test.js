'use strict'

const assert = require('node:assert/strict')
const { test } = require('node:test')
const { NODE_MAJOR } = require('../support/child')
const { run } = require('./support')

const LINES = ['GET /api/users/SECRET', 'GET /api/users/2?token=SECRET', 'POST /api/fail', 'GET /api/denied/SECRET', 'GET /SECRET']
const COUNTS = { 'GET /api/users/:id': [2, 0], 'POST /api/fail': [1, 1], 'GET /api/denied/:id': [1, 0], '(unmatched)': [1, 0] }

async function fastify({ loopscope }, { protocol, lines }) {
  const app = require('fastify')({ http2: protocol === 'http2' })
  app.register(async (api) => {
    api.get('/users/:id', async () => 'ok')
    api.post('/fail', async () => { throw new Error('planted') })
    api.get('/denied/:id', { onRequest: async (request, reply) => reply.code(401).send() }, async () => 'ok')
  }, { prefix: '/api' })
  await app.listen({ host: '127.0.0.1', port: 0 })
  return require('./client').countsAfter(loopscope, app.server, lines)
}

async function koa({ loopscope }, { protocol, lines }) {
  const [Koa, { Router }] = [require('koa'), require('@koa/router')]
  const inner = new Router()
    .use('/denied', (ctx) => { ctx.status = 401 })
    .get('/users/:id', (ctx) => { ctx.body = 'ok' })
    .post('/fail', () => { throw new Error('planted') })
    .get('/denied/:id', (ctx) => { ctx.body = 'ok' })
  const app = Object.assign(new Koa(), { silent: true }).use(new Router().use('/api', inner.routes()).routes())
  return require('./client').countsAfter(loopscope, require(protocol).createServer(app.callback()), lines)
}

async function hapi({ loopscope }, { protocol, lines }) {
  const server = require('@hapi/hapi').server({ host: '127.0.0.1', debug: false, listener: require(protocol).createServer() })
  server.route([
    { method: 'GET', path: '/api/users/{id}', handler: () => 'ok' },
    { method: 'POST', path: '/api/fail', handler: () => { throw new Error('planted') } },
    { method: 'GET', path: '/api/denied/{id}', handler: (request, h) => h.response().code(401) },
  ])
  await server.start()
  const counts = await require('./client').countsAfter(loopscope, server.listener, lines)
  await server.stop()
  return counts
}

for (const protocol of ['http', 'http2']) {
  const input = { protocol, lines: LINES }
  test(`hapi over ${protocol}`, async () => {
    assert.deepEqual(await run(hapi, { input }), JSON.parse(JSON.stringify(COUNTS).replaceAll(':id', '{id}')))
  })
  if (NODE_MAJOR < 20) continue
  test(`Fastify over ${protocol}`, async () => assert.deepEqual(await run(fastify, { input }), COUNTS))
  test(`Koa over ${protocol}`, async () => assert.deepEqual(await run(koa, { input }), COUNTS))
}

if (NODE_MAJOR >= 20) {
  test('NestJS', async () => {
    const counts = await run(async ({ loopscope }, lines) => {
      require('reflect-metadata')
      const { Controller, Get, Module, Post, UnauthorizedException } = require('@nestjs/common')
      class Api {
        user() { return 'ok' }
        fail() { throw new Error('planted') }
        denied() { throw new UnauthorizedException() }
      }
      for (const [key, decorate] of Object.entries({ user: Get('users/:id'), fail: Post('fail'), denied: Get('denied/:id') })) {
        decorate(Api.prototype, key, Object.getOwnPropertyDescriptor(Api.prototype, key))
      }
      class App {}
      Controller()(Api)
      Module({ controllers: [Api] })(App)
      const app = await require('@nestjs/core').NestFactory.create(App, { logger: false })
      return require('./client').countsAfter(loopscope, await app.setGlobalPrefix('api').listen(0, '127.0.0.1'), lines)
    }, { input: LINES })
    assert.deepEqual(counts, COUNTS)
  })
}

async function oidc({ loopscope }, { url, mount, prefix }) {
  const { default: Provider } = await import(url)
  const callback = new Provider('http://127.0.0.1').callback()
  const server = require('node:http').createServer(mount ? require('express')().use(mount, callback) : callback)
  const lines = [`GET ${prefix}/jwks`, `POST ${prefix}/token`, `GET ${prefix}/auth/SECRET`, `GET ${prefix}/SECRET`]
  return require('./client').countsAfter(loopscope, server, lines)
}

if (NODE_MAJOR >= 22) {
  for (const [mount, prefix] of [['', ''], ['/realms/:realm', '/realms/SECRET']]) {
    test(`oidc-provider ${mount ? 'mounted in Express' : 'alone'}`, async () => {
      const url = require('node:url').pathToFileURL(require.resolve('oidc-provider')).href
      assert.deepEqual(await run(oidc, { input: { url, mount, prefix } }), {
        [`GET ${mount}/jwks`]: [1, 0], [`POST ${mount}/token`]: [1, 0], [`GET ${mount}/auth/:uid`]: [1, 0], '(unmatched)': [1, 0],
      })
    })
  }
}

test('in a bundle, Express and Fastify are still named', async () => {
  const contents = `
    exports.express = require('express')
    exports.fastify = () => require('fastify')()`
  const { outputFiles: [bundle] } = await require('esbuild').build({
    stdin: { contents, resolveDir: __dirname }, bundle: true, platform: 'node', write: false, logLevel: 'silent',
  })
  const counts = await run(async ({ loopscope }, withFastify) => {
    const [{ express, fastify }, { countsAfter }] = [require('./bundle'), require('./client')]
    if (withFastify) {
      const app = fastify().get('/fastify/:id', async () => 'ok')
      await app.ready()
      await countsAfter(loopscope, app.server, ['GET /fastify/SECRET'])
    }
    const app = express().use('/t/:tenant', express.Router().get('/:id', (req, res) => res.end()))
    return countsAfter(loopscope, require('node:http').createServer(app), ['GET /t/SECRET/SECRET'])
  }, { input: NODE_MAJOR >= 20, files: { 'bundle.js': bundle.text } })
  assert.deepEqual(counts, { 'GET /t/:tenant/:id': [1, 0], ...(NODE_MAJOR >= 20 && { 'GET /fastify/:id': [1, 0] }) })
})
