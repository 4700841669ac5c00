'use strict'

const path = require('node:path')
const { grantPermissions, quoted } = require('./permissions')

/**
 * The program with the preload added. `env NODE_OPTIONS=... node` replaces the inherited options, so it is added there.
 * @param {string[]} program
 * @param {Pick<import('./destination').Destination, 'path'>} destination
 */
function watched (program, destination) {
  const assignment = 'NODE_OPTIONS='
  const at = path.basename(program[0]) === 'env' ? program.findIndex((word) => word.startsWith(assignment)) : -1
  const given = at < 0 ? process.env.NODE_OPTIONS ?? '' : program[at].slice(assignment.length)
  const granted = grantPermissions(program, given, destination.path)
  const NODE_OPTIONS = `--require ${quoted(require.resolve('./preload'))} ${granted.nodeOptions}`.trim()
  const [command, ...args] = granted.program.map((word, index) => index === at ? assignment + NODE_OPTIONS : word)
  const LOOPSCOPE = process.env.LOOPSCOPE || 'full'
  return { command, args, env: { ...process.env, NODE_OPTIONS, LOOPSCOPE, LOOPSCOPE_RECORD: destination.path }, notice: granted.notice }
}

module.exports = { watched }
