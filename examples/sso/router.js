'use strict'

const { withRoute } = require('loopscope')
const { sendJson } = require('./protocol')

/**
 * @param {Record<string, import('./protocol').Handler>} routes keyed like 'GET /check'
 * @returns {import('node:http').RequestListener}
 */
function createRouter(routes) {
  return (request, response) => {
    let url
    try {
      url = new URL(request.url ?? '/', 'http://127.0.0.1')
    } catch {
      return sendJson(response, 400, { error: 'invalid_url' })
    }
    const route = `${request.method} ${url.pathname}`
    const handler = routes[route]
    // loopscope does not know this router, so it is told the name. Only a name from the table: never a raw URL.
    if (handler) withRoute(route, () => handler(request, response, url))
    else sendJson(response, 404, { error: 'not_found' })
  }
}

module.exports = { createRouter }
