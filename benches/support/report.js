'use strict'

const os = require('node:os')

/**
 * @typedef {object} Row
 * @property {string} measure
 * @property {string} ours
 * @property {string} [peer]
 * @property {string} [ratio]
 * @property {string} [target]
 * @property {boolean} [met] left out when there is no target, or the run could not test it
 */

function printMachine() {
  const cpus = os.cpus()
  const memory = `${(os.totalmem() / 2 ** 30).toFixed(0)} GiB`
  console.log(`${cpus[0]?.model.trim()}, ${cpus.length} cores, ${memory}, ${os.type()} ${os.release()} ${os.arch()}`)
  console.log(`Node ${process.versions.node}, libuv ${process.versions.uv}\n`)
}

/**
 * @param {string[]} header
 * @param {string[][]} rows
 */
function printTable(header, rows) {
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column].length)))
  for (const row of [header, widths.map((width) => '-'.repeat(width)), ...rows]) {
    console.log(`| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`)
  }
}

/** @param {Row[]} rows */
function printRows(rows) {
  printTable(
    ['Measure', 'Ours', 'Peer', 'Ratio', 'Target', 'Result'],
    rows.map(({ measure, ours, peer = '', ratio = '', target = '', met }) => {
      return [measure, ours, peer, ratio, target, met === undefined ? '' : met ? 'met' : 'missed']
    }),
  )
}

/**
 * Goes to stderr, so that stdout can be pasted into a document.
 * @param {string} message
 */
function progress(message) {
  console.error(message)
}

/** @type {(estimate: import('./statistics').Estimate, digits: number) => string} */
const withMargin = ({ value, margin }, digits) => `${value.toFixed(digits)} ± ${margin.toFixed(digits)}`

/** @type {(value: number) => string} */
const whole = (value) => Math.round(value).toLocaleString('en-US')

/** @type {(bytes: number) => string} */
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`

/**
 * The cells of a row whose target is a multiple of the peer's figure.
 * @param {number} ours
 * @param {number} peer
 * @param {number} [limit]
 */
function against(ours, peer, limit) {
  const ratio = peer > 0 ? (ours / peer).toFixed(3) : ''
  return limit === undefined ? { ratio } : { ratio, target: `ratio ≤ ${limit}`, met: ours <= limit * peer }
}

module.exports = { printMachine, printTable, printRows, progress, withMargin, whole, megabytes, against }
