'use strict'

// Every line for the terminal passes through here, since names, paths and labels can hold anything.

const { printable } = require('../wording/format')

function ignore () {}

/**
 * @param {NodeJS.WriteStream} stream
 * @param {string} text
 * @returns {Promise<NodeJS.ErrnoException | null | undefined>} once it is written, or has failed
 */
function write (stream, text) {
  // The callback gets the error too.
  stream.off('error', ignore).on('error', ignore)
  return new Promise((resolve) => stream.write(text, resolve))
}

/** @param {string[]} lines */
const joined = (lines) => lines.map((line) => `${printable(line)}\n`).join('')

/**
 * To stdout. A reader that has seen enough, such as `head`, is no failure.
 * @param {string[]} lines
 */
async function print (lines) {
  const error = await write(process.stdout, joined(lines))
  if (error && error.code !== 'EPIPE') throw new Error(`stdout cannot be written: ${error.message}`)
}

/** @param {unknown} value */
function printJson (value) {
  return print(JSON.stringify(value, null, 2).split('\n'))
}

/**
 * To stderr, whose failure there is no way to tell.
 * @param {string[]} lines
 */
async function say (lines) {
  await write(process.stderr, joined(lines))
}

module.exports = { write, print, printJson, say }
