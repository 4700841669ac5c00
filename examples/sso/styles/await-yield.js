'use strict'

// The async/await port with the yield restored.

const { setImmediate } = require('node:timers/promises')
const { promisify } = require('node:util')
const directory = require('../directory')
const { GROUPS_PER_TURN, beginExpansion, visitGroup, summarize } = require('../expansion')
const { createAwaitHandlers } = require('./await-handlers')

const findGroup = /** @type {(name: string | null) => Promise<directory.Group>} */ (
  promisify(directory.findGroup)
)

/** @param {string | null} root */
async function expandGroups(root) {
  const expansion = beginExpansion(root)
  for (const name of expansion.names) {
    visitGroup(expansion, await findGroup(name))
    if (expansion.visited % GROUPS_PER_TURN === 0) await setImmediate()
  }
  return summarize(expansion)
}

/** @param {import('pino').Logger} logger */
function createHandlers(logger) {
  return createAwaitHandlers(logger, expandGroups)
}

module.exports = { createHandlers }
