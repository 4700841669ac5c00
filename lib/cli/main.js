'use strict'

const fs = require('node:fs')
const { ab } = require('./ab')
const { HELP, UsageError, parseCommand } = require('./arguments')
const { canary } = require('./canary')
const { compare } = require('./compare')
const { ExplainedError } = require('./errors')
const { print, say } = require('./output')
const { report } = require('./report')
const { run } = require('./run')
const { top } = require('./top')

const FAILED = 2

const version = () => JSON.parse(fs.readFileSync(require.resolve('../../package.json'), 'utf8')).version

/** @param {import('./arguments').Command} command */
async function execute (command) {
  switch (command.name) {
    case 'run': return run(command)
    case 'report': return report(command)
    case 'top': return top(command)
    case 'compare': return compare(command)
    case 'ab': return ab(command)
    case 'canary': return canary(command)
    case 'help': return print(HELP).then(() => 0)
    case 'version': return print([version()]).then(() => 0)
  }
}

/**
 * @param {string[]} args
 * @returns {Promise<number>} the exit code
 */
async function main (args) {
  try {
    return await execute(parseCommand(args))
  } catch (error) {
    const hint = error instanceof UsageError ? ['`loopscope --help` shows the commands and their options.'] : []
    const details = error instanceof ExplainedError ? error.details : []
    await say([`loopscope: ${/** @type {Error} */ (error).message}`, ...details, ...hint])
    return FAILED
  }
}

module.exports = { main }
