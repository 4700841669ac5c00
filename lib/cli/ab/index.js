'use strict'

const { loadAgent, loadAnalyser } = require('../../native/binding')
const { duration } = require('../../wording/format')
const { showComparison } = require('../compare')
const { refuseRecording } = require('../html')
const { say } = require('../output')
const { refuseIfRestricted } = require('../permissions')
const { interruptibly } = require('./interruption')
const { runRounds } = require('./rounds')
const { MIN_ROUNDS } = require('./stopping-rule')
const { openWorkspace } = require('./workspace')

/** @param {import('../arguments').Ab} command */
async function runExperiment (command) {
  refuseIfRestricted()
  // Without the binary the sides would run unwatched.
  loadAgent()
  loadAnalyser()
  const workspace = openWorkspace(command.record)
  await say([
    `Running both sides in turns until there is a verdict: ${MIN_ROUNDS + 1} rounds or more, within ${duration(command.budgetMs)}.`,
    `Recordings and logs: ${workspace.root}`,
  ])
  return { workspace, compared: await interruptibly((signal) => runRounds(command, workspace, signal)) }
}

/** @param {import('../arguments').Ab} command */
async function ab (command) {
  if (command.html) refuseRecording(command.html)
  const { compared } = await runExperiment(command)
  return showComparison(compared, command)
}

module.exports = { ab, runExperiment }
