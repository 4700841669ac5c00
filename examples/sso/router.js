'use strict'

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
    const handler = routes[`${request.method} ${url.pathname}`]
    if (handler) handler(request, response, url)
    else sendJson(response, 404, { error: 'not_found' })
  }
}

module.exports = { createRouter }
