'use strict'

// The async/await port of the handlers. The two await styles differ only in expandGroups.

const { promisify } = require('node:util')
const accounts = require('../accounts')
const protocol = require('../protocol')
const { issueToken, verifyToken } = require('../tokens')

const authenticate = /** @type {(credentials: protocol.Credentials) => Promise<string>} */ (
  promisify(accounts.authenticate)
)
const readCredentials = /** @type {(request: protocol.Request) => Promise<protocol.Credentials>} */ (
  promisify(protocol.readCredentials)
)

/**
 * @param {import('pino').Logger} logger
 * @param {(root: string | null) => Promise<object>} expandGroups
 * @returns {protocol.Handlers}
 */
function createAwaitHandlers(logger, expandGroups) {
  /**
   * @param {(request: protocol.Request, url: URL) => Promise<object>} answer
   * @returns {protocol.Handler}
   */
  function respond(answer) {
    return async (request, response, url) => {
      try {
        protocol.sendJson(response, 200, await answer(request, url))
      } catch (error) {
        protocol.sendError(response, error, logger)
      }
    }
  }

  return {
    login: respond(async (request) => {
      const credentials = await readCredentials(request)
      const username = await authenticate(credentials)
      return issueToken(username)
    }),

    check: respond((request) => verifyToken(request.headers.authorization)),

    groups: respond(async (request, url) => {
      await verifyToken(request.headers.authorization)
      return expandGroups(url.searchParams.get('name'))
    }),
  }
}

module.exports = { createAwaitHandlers }
