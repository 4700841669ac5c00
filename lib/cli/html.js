'use strict'

const fs = require('node:fs')
const path = require('node:path')
const { loadAnalyser } = require('../native/binding')

/**
 * Goes by content, since in `--html recordings/*` the file at risk is not among the inputs.
 * @param {string} file
 * @param {'html' | 'profile'} [flag]
 */
function refuseRecording (file, flag = 'html') {
  if (fs.statSync(file, { throwIfNoEntry: false })?.isFile() && loadAnalyser().isRecording(file)) {
    throw new Error(`--${flag} would overwrite ${file}, which looks like a recording; give the ${flag === 'html' ? 'page' : flag} another name`)
  }
}

/**
 * @param {string} file
 * @param {(pages: typeof import('../report/page')) => string} render
 * @returns {string[]} a line that says where it is
 */
function writePage (file, render) {
  const page = render(require('../report/page'))
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(file, page)
  } catch (cause) {
    throw new Error(`--html ${file} cannot be written: ${/** @type {Error} */ (cause).message}`, { cause })
  }
  return [`HTML report: ${path.resolve(file)}`]
}

module.exports = { refuseRecording, writePage }
