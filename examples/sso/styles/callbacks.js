'use strict'

// The service before the refactor: callbacks and the async library.

const async = require('async')
const { authenticate } = require('../accounts')
const { findGroup } = require('../directory')
const { GROUPS_PER_TURN, beginExpansion, visitGroup, summarize } = require('../expansion')
const { readCredentials, sendJson, sendError } = require('../protocol')
const { issueToken, verifyToken } = require('../tokens')

/**
 * @param {string | null} root
 * @param {import('../protocol').Callback<object>} callback
 */
function expandGroups(root, callback) {
  const expansion = beginExpansion(root)
  async.whilst(
    (proceed) => proceed(null, expansion.visited < expansion.names.length),
    (next) => {
      findGroup(expansion.names[expansion.visited], (error, group) => {
        if (!group) return next(error)
        visitGroup(expansion, group)
        // Not async.setImmediate: that is a microtask, and gives other requests no turn.
        if (expansion.visited % GROUPS_PER_TURN === 0) setImmediate(next)
        else next()
      })
    },
    (error) => (error ? callback(error) : callback(null, summarize(expansion))),
  )
}

/**
 * @param {import('pino').Logger} logger
 * @returns {import('../protocol').Handlers}
 */
function createHandlers(logger) {
  /**
   * @param {import('../protocol').Response} response
   * @param {Function[]} steps
   */
  function respond(response, steps) {
    async.waterfall(steps, (error, body) => {
      if (error) sendError(response, error, logger)
      else sendJson(response, 200, body)
    })
  }

  return {
    login: (request, response) =>
      respond(response, [async.apply(readCredentials, request), authenticate, issueToken]),

    check: (request, response) =>
      respond(response, [async.constant(request.headers.authorization), verifyToken]),

    groups: (request, response, url) =>
      respond(response, [
        async.constant(request.headers.authorization),
        verifyToken,
        (/** @type {unknown} */ _user, /** @type {import('../protocol').Callback<object>} */ next) =>
          expandGroups(url.searchParams.get('name'), next),
      ]),
  }
}

module.exports = { createHandlers }
