'use strict'

const fs = require('node:fs')
const path = require('node:path')

/** @type {Map<string, number>} */
const heldDirectories = new Map()

/**
 * Never in the place of a standard stream that the application has closed.
 * @returns {number}
 */
function openWorkingDirectory () {
  const descriptor = fs.openSync('.', 'r')
  if (descriptor > 2) return descriptor
  try {
    return openWorkingDirectory()
  } finally {
    fs.closeSync(descriptor)
  }
}

/** A name for the working directory that lasts as long as this thread. */
function holdWorkingDirectory () {
  const { dev, ino } = fs.statSync('.', { bigint: true })
  const descriptor = heldDirectories.get(`${dev}:${ino}`) ?? openWorkingDirectory()
  heldDirectories.set(`${dev}:${ino}`, descriptor)
  return `/proc/self/fd/${descriptor}`
}

/**
 * An absolute path that a later `chdir` does not move. Linux allows directory names that are not UTF-8, which no
 * string can spell, so such a directory is named by a descriptor. Normalizing the result would break a leading `..`.
 * @param {string} given
 */
function absolutePath (given) {
  if (path.isAbsolute(given) || process.platform !== 'linux' || !process.cwd().includes('\ufffd')) return path.resolve(given)
  return `${holdWorkingDirectory()}/${path.join(given, '.')}`
}

module.exports = { absolutePath }
