'use strict'

// The services whose requests are timed, each with the request to send it.

const http = require('node:http')

const TOKEN_BODY = 'grant_type=client_credentials'

/** @typedef {() => Promise<{ server: http.Server, request: string }>} Service */

/** @type {Service} */
async function helloWorld() {
  const app = require('fastify').fastify().get('/', async () => ({ hello: 'world' }))
  await app.ready()
  return { server: app.server, request: 'GET / HTTP/1.1\r\nHost: bench\r\n\r\n' }
}

/** @type {Service} */
async function tokenEndpoint() {
  // It warns of its development settings.
  console.warn = () => {}
  const { default: Provider } = await import(require.resolve('oidc-provider'))
  const provider = new Provider('http://127.0.0.1', {
    clients: [{ client_id: 'svc', client_secret: 'secret', grant_types: ['client_credentials'], redirect_uris: [], response_types: [] }],
    features: { devInteractions: { enabled: false }, clientCredentials: { enabled: true } },
    ttl: { ClientCredentials: 600 },
  })
  const headers = [
    'POST /token HTTP/1.1',
    'Host: 127.0.0.1',
    `Authorization: Basic ${btoa('svc:secret')}`,
    'Content-Type: application/x-www-form-urlencoded',
    `Content-Length: ${TOKEN_BODY.length}`,
  ]
  return { server: http.createServer(provider.callback()), request: [...headers, '', TOKEN_BODY].join('\r\n') }
}

module.exports = { helloWorld, tokenEndpoint }
