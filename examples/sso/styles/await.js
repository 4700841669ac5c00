'use strict'

// The natural async/await port. It looks as if it yields at every group, but each await is only a
// microtask, so a large group holds the loop from its first subgroup to its last.

const { promisify } = require('node:util')
const directory = require('../directory')
const { beginExpansion, visitGroup, summarize } = require('../expansion')
const { createAwaitHandlers } = require('./await-handlers')

const findGroup = /** @type {(name: string | null) => Promise<directory.Group>} */ (
  promisify(directory.findGroup)
)

/** @param {string | null} root */
async function expandGroups(root) {
  const expansion = beginExpansion(root)
  for (const name of expansion.names) {
    visitGroup(expansion, await findGroup(name))
  }
  return summarize(expansion)
}

/** @param {import('pino').Logger} logger */
function createHandlers(logger) {
  return createAwaitHandlers(logger, expandGroups)
}

module.exports = { createHandlers }
