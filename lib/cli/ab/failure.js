'use strict'

const fs = require('node:fs')
const { stripVTControlCharacters } = require('node:util')
const { ExplainedError } = require('../errors')

const TAIL_BYTES = 8192
const TAIL_LINES = 20

/** @param {string} file */
function lastLines (file) {
  const descriptor = fs.openSync(file, 'r')
  const tail = Buffer.alloc(TAIL_BYTES)
  const length = fs.readSync(descriptor, tail, { position: Math.max(0, fs.fstatSync(descriptor).size - TAIL_BYTES) })
  fs.closeSync(descriptor)
  const text = stripVTControlCharacters(tail.toString('utf8', 0, length)).replaceAll('\t', '  ')
  return text.split(/[\r\n]/).filter((line) => line.trim()).slice(-TAIL_LINES)
}

/**
 * An error that shows the command at fault and the end of its output.
 * @param {string} message
 * @param {Pick<import('./job').Job, 'command' | 'log'>} job
 * @param {string[]} [advice]
 */
function failure (message, { command, log }, advice = []) {
  const lines = lastLines(log).map((line) => `  | ${line}`)
  const output = lines.length > 0 ? [`The end of its output, from ${log}:`, ...lines] : ['It printed nothing.']
  return new ExplainedError(message, [`Command: ${command}`, ...output, ...advice])
}

module.exports = { failure }
