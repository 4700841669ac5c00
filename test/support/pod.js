'use strict'

// A service with an admin port, as docs/production.md mounts it.

const { launch } = require('./child')

async function serve({ loopscope, burn }, { host, options }) {
  const { once } = require('node:events')
  const http = require('node:http')
  require('node:os').hostname = () => host
  loopscope.start(options)
  const app = require('express')()
  app.get('/report/:ms', function renderReport(request, response) {
    burn(Number(request.params.ms))
    response.end()
  })
  const servers = [app, require('loopscope/http').handler()].map((listener) => http.createServer(listener).listen(0, '127.0.0.1'))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  return servers.map((server) => `http://127.0.0.1:${server.address().port}`)
}

/** Gives `admin`, its origin, and `block(ms)`, a request that holds its loop. It ends with the test. */
async function startPod(t, host, options = {}, settings = {}) {
  const app = launch(serve, { input: { host, options }, ...settings })
  t.after(() => app.child.kill('SIGKILL'))
  await app.until(() => app.reports.length > 0)
  const [origin, admin] = app.reports[0]
  return { app, admin, block: (ms) => fetch(`${origin}/report/${ms}`).then((response) => response.text()) }
}

module.exports = { startPod }
