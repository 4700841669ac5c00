'use strict'

// Runs both sides, round after round, until the evidence suffices or the time is spent.

const { counted, duration } = require('../../wording/format')
const { say } = require('../output')
const { readComparison } = require('../recordings')
const { isNewHang, withHangs } = require('./hangs')
const { performRun } = require('./run')
const { MIN_ROUNDS, isSettled, isTimeToLook } = require('./stopping-rule')

/** @typedef {import('../../native/analysis').Comparison} Comparison */

/**
 * ABBA, so that a machine which grows faster or slower favours neither side.
 * @type {(round: number) => import('./run').SideName[]}
 */
const orderIn = (round) => round % 2 === 1 ? ['before', 'after'] : ['after', 'before']

/** @type {(ms: number) => string} */
const clock = (ms) => `${Math.floor(ms / 60_000)}:${String(Math.floor(ms / 1000) % 60).padStart(2, '0')}`

/** @type {(comparison: Comparison, settled: boolean) => string} */
function lookText ({ verdict, summary }, settled) {
  if (settled) return verdict
  return verdict === 'inconclusive' ? `inconclusive so far. ${summary[0] ?? ''}` : `${verdict} so far, to be confirmed`
}

/** @type {(budgetMs: number, rounds: number, comparison: Comparison) => string} */
function budgetWarning (budgetMs, rounds, { verdict }) {
  const lack = rounds < MIN_ROUNDS
    ? `, and it takes ${MIN_ROUNDS} to judge the noise between runs`
    : verdict === 'inconclusive' ? '' : ', too few to confirm the verdict'
  return `The time budget of ${duration(budgetMs)} allowed ${counted(rounds, 'round')}${lack}. Raise --budget for more.`
}

/**
 * @param {import('../arguments').Ab} command
 * @param {import('./workspace').Workspace} workspace
 * @param {AbortSignal} signal
 * @returns {Promise<import('../../native/analysis').Compared>}
 */
async function runRounds (command, workspace, signal) {
  const { budgetMs, warmupMs, limits } = command
  const began = performance.now()
  const elapsedMs = () => performance.now() - began
  const tell = (/** @type {string} */ text) => say([`[${clock(elapsedMs())}] ${text}`])
  /** @type {import('./hangs').Hangs} */
  const hangs = { before: null, after: null }
  /** @type {Comparison[]} */
  const looks = []
  let longestRunMs = 0
  const baseline = { loadMs: 0, unansweredMs: 0 }

  /** @param {number} round */
  async function playRound (round) {
    for (const name of orderIn(round)) {
      const startMs = elapsedMs()
      const { hang, loadMs, unansweredMs } = await performRun({
        name,
        files: workspace.filesOf(name, round),
        // A run that is a little late may finish, or all the rounds before it would be lost.
        loadTimeoutMs: Math.max(budgetMs - startMs, 2 * longestRunMs),
        baseline: name === 'after' ? baseline : null,
        tell: (text) => tell(`Round ${round}, ${name}: ${text}`),
      }, command, signal)
      longestRunMs = Math.max(longestRunMs, elapsedMs() - startMs)
      if (name === 'before') {
        baseline.loadMs = Math.max(baseline.loadMs, loadMs)
        baseline.unansweredMs = Math.max(baseline.unansweredMs, unansweredMs)
      }
      if (hang) {
        await tell(`Round ${round}, ${name}: its ${hang}`)
        hangs[name] ??= `In round ${round}, the ${name} side's ${hang}.`
      }
    }
  }

  for (let round = 1; ; round++) {
    await playRound(round)
    const isLast = elapsedMs() + elapsedMs() / round > budgetMs
    // The first round is read too, so that a mistake such as an unknown --limit shows early.
    if (round > 1 && !isTimeToLook(round) && !isLast && !isNewHang(hangs)) continue

    const compared = readComparison([workspace.before], [workspace.after], { warmupMs, limits })
    const comparison = withHangs(compared.comparison, hangs)
    if (round >= MIN_ROUNDS) looks.push(comparison)
    const settled = isNewHang(hangs) || isSettled(looks, elapsedMs() / budgetMs)
    if (settled || looks.length > 0) await tell(`After ${counted(round, 'round')}: ${lookText(comparison, settled)}`)
    if (!settled && isLast) comparison.warnings.push(budgetWarning(budgetMs, round, comparison))
    if (settled || isLast) return { ...compared, comparison }
  }
}

module.exports = { runRounds }
