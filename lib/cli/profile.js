'use strict'

// `report --profile`.

const fs = require('node:fs')
const path = require('node:path')

/** @typedef {{ file: string, format: import('../../index').ProfileFormat }} ProfileTarget */

/** @type {[string, ProfileTarget['format']][]} */
const ENDINGS = [['.pb.gz', 'pprof'], ['.pprof', 'pprof'], ['.cpuprofile', 'cpuprofile'], ['.folded', 'folded']]

/** @type {(file: string) => ProfileTarget | null} */
function profileTarget (file) {
  const [, format] = ENDINGS.find(([ending]) => file.endsWith(ending)) ?? []
  return format ? { file, format } : null
}

/**
 * @param {string} file
 * @param {Buffer} profile
 * @returns {string[]} a line that says where it is
 */
function writeProfile (file, profile) {
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(file, profile)
  } catch (cause) {
    throw new Error(`--profile ${file} cannot be written: ${/** @type {Error} */ (cause).message}`, { cause })
  }
  return [`Profile: ${path.resolve(file)}`]
}

module.exports = { profileTarget, writeProfile }
