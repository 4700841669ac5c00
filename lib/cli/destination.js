'use strict'

// Where `run` records, and which part of what is there afterwards came from this run.

const fs = require('node:fs')
const path = require('node:path')
const { pipeline } = require('node:stream/promises')
const { applyOptions, initialConfig } = require('../config/options')

/**
 * @typedef {object} Destination
 * @property {string} path absolute, since the program may change directory
 * @property {() => Promise<string[]>} added recordings of what has been written since it was opened
 */

/** @type {(directory: string) => Destination} */
function openDirectory (directory) {
  fs.mkdirSync(directory, { recursive: true })
  fs.accessSync(directory, fs.constants.W_OK)
  const earlier = new Set(fs.readdirSync(directory))
  const isAdded = (/** @type {string} */ name) => /^loopscope-.*\.ndjson$/.test(name) && !earlier.has(name)
  return {
    path: `${directory}/`,
    added: async () => fs.readdirSync(directory).filter(isAdded).map((name) => `${directory}/${name}`),
  }
}

/** @type {(file: string, scratch: string) => Destination} */
function openFile (file, scratch) {
  if (fs.existsSync(file) && !fs.statSync(file).isFile()) throw new Error('it is neither a file nor a directory')
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.appendFileSync(file, '')
  const start = fs.statSync(file).size
  return {
    path: file,
    async added () {
      if (fs.statSync(file).size <= start) return []
      if (start === 0) return [file]
      const tail = path.join(scratch, 'added.ndjson')
      await pipeline(fs.createReadStream(file, { start }), fs.createWriteStream(tail))
      return [tail]
    },
  }
}

/**
 * A path through one of this process's descriptors, as the program must spell it.
 * @param {string} absolute
 */
const shared = (absolute) => absolute.replace(/^\/proc\/self(?=\/fd\/)/, (self) => fs.realpathSync(self))

/**
 * Fails now, rather than after the program has run for nothing.
 * @param {string} record read as the option of that name is
 * @param {string} scratch a directory for temporary files
 */
function openDestination (record, scratch) {
  const target = /** @type {{ file: string } | { directory: string }} */ (applyOptions(initialConfig(), { record }).record)
  try {
    return 'directory' in target ? openDirectory(shared(target.directory)) : openFile(shared(target.file), scratch)
  } catch (cause) {
    throw new Error(`cannot record to ${record}: ${/** @type {Error} */ (cause).message}`, { cause })
  }
}

module.exports = { openDestination }
