'use strict'

// Where an experiment keeps its recordings and the output of its commands.

const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

/** @typedef {{ recording: string, sideLog: string, loadLog: string }} RunFiles */
/** @typedef {ReturnType<typeof openWorkspace>} Workspace */

/** @param {string} [record] a directory; by default a new temporary one */
function openWorkspace (record) {
  const root = record ? path.resolve(record) : fs.mkdtempSync(path.join(os.tmpdir(), 'loopscope-ab-'))
  const folders = { before: path.join(root, 'before'), after: path.join(root, 'after'), logs: path.join(root, 'logs') }
  try {
    for (const folder of Object.values(folders)) fs.mkdirSync(folder, { recursive: true })
    const used = [folders.before, folders.after].find((folder) => fs.readdirSync(folder).length > 0)
    if (used) throw new Error(`${used} is not empty, and earlier runs must not count; remove it, or name another directory`)
  } catch (cause) {
    throw new Error(`cannot record to ${root}: ${/** @type {Error} */ (cause).message}`, { cause })
  }

  return {
    root,
    ...folders,
    /** @type {(name: import('./run').SideName, round: number) => RunFiles} */
    filesOf: (name, round) => ({
      recording: path.join(folders[name], `${round}.ndjson`),
      sideLog: path.join(folders.logs, `${name}-${round}.log`),
      loadLog: path.join(folders.logs, `${name}-${round}-load.log`),
    }),
  }
}

module.exports = { openWorkspace }
