'use strict'

// The sentences that a report opens with: what is wrong, if anything, the gravest first.

const { explainedStall } = require('../../../wording/causes')
const { counted, duration, instant, percent } = require('../../../wording/format')
const { UNANSWERED_ADVICE, unansweredTexts } = require('../../../wording/outcomes')
const { servingText } = require('../../../wording/roles')
const { busyShare } = require('../../../wording/shares')
const { lookupAdvice, poolAdvice } = require('../../../wording/thread-pool')
const { waitingRoutes, waitingText } = require('../../../wording/waits')
const { html } = require('../html')
const { prose, zoomButton } = require('../parts')
const { commonDirectory } = require('../paths')
const { EARLY, stallThreshold, threadName } = require('../words')
const { longestFirst, zoomToAlert } = require('./alerts')
const { memoryFaults } = require('./memory')
const { heading } = require('./stacks')

/**
 * @typedef {import('../view').View} View
 * @typedef {import('../html').Content} Content
 */

const SATURATED = 0.8
/** Starved time matters from this share of busy time, if it is also a hundredth of all time. */
const STARVED = 0.25
/** A thread stands out if its lag p99 is this many times the median thread's, and long enough to matter. */
const OUTLIER_RATIO = 3
const LEAST_OUTLIER_MS = 10

/**
 * @param {View} view
 * @param {import('loopscope').Frame[] | null} stack
 */
function inFunction (view, stack) {
  const where = heading(commonDirectory(view), stack)
  return where && html`, in ${where}`
}

/**
 * An idle thread, such as a cluster's primary, would water down the loop's figures.
 * @param {View} view
 */
const leadingFigures = ({ roles, figures }) => roles?.serving.figures ?? figures

/** @param {View} view */
function hung (view) {
  const worst = view.hangs.find(({ ended }) => !ended) ?? view.hangs[0]
  if (!worst) return null
  const outcome = worst.ended ? 'It went on afterwards.' : 'Its recording ends there, so no figure below has this time.'
  return html`The loop of ${threadName(worst)} <b>hung for at least ${duration(worst.blockedMs)}</b> from ${instant(worst.startedAt)}
UTC${inFunction(view, worst.stack)}. ${outcome} ${view.hangs.length > 1 && `${counted(view.hangs.length - 1, 'more hang')} below.`}
${zoomButton(view, worst.startedAt, worst.blockedMs)}`
}

/** @param {View} view */
function unanswered ({ figures, selected }) {
  if (!figures.unanswered) return null
  const [worst, ...others] = unansweredTexts(figures.routes)
  const when = selected?.endsAt ? `by ${instant(selected.endsAt)} UTC` : 'when last recorded'
  return html`<b>${counted(figures.unanswered, 'request')} had no answer</b> ${when}: <bdi>${worst}</bdi>${
    others.length > 0 && `, and the rest on ${counted(others.length, 'more route')}`}. ${UNANSWERED_ADVICE}`
}

/** @param {View} view */
function stalled (view) {
  const { count, longest } = view.figures.stalls
  if (count === 0) return null
  /** @param {import('../view').ShownStall} stall */
  const told = (stall) => html`<b>${duration(stall.durationMs)}</b> at ${instant(stall.startedAt)} UTC${stall.who ? ` (${stall.who})` : ''}${
    stall.route && html`, serving <code>${stall.route}</code>`}${inFunction(view, stall.stack)}.
${prose(explainedStall(stall) ?? '')} ${zoomButton(view, stall.startedAt, stall.durationMs)}`
  const [worst] = longest
  const later = worst?.isEarly ? longest.find(({ isEarly }) => !isEarly) : null
  const which = `${count === 1 ? 'It' : 'The worst'}${worst?.isEarly ? ` was in the ${EARLY} of its recording, and` : ''}`
  return html`The loop <b>stalled ${count === 1 ? 'once' : counted(count, 'time')}</b>. ${worst ? html`${which} lasted ${told(worst)}` : null}${
    later ? html` <br>The worst after that lasted ${told(later)}` : null}`
}

/** @param {View} view */
function keepsBlocking (view) {
  const blocker = !view.selected?.covers.work && view.figures.blockers.find(({ recurring }) => recurring)
  if (!blocker) return null
  return html`<b>What keeps blocking</b> most is ${heading(commonDirectory(view), blocker.stack)}: ${
    counted(blocker.count, 'time')}, for up to ${duration(blocker.maxMs)}.`
}

/** @param {View} view */
function alerted (view) {
  const { alerts } = view
  if (alerts.length === 0) return null
  const [longest] = longestFirst(alerts)
  const firing = alerts.filter(({ resolvedAt }) => resolvedAt === null).length
  return html`<b>${counted(alerts.length, 'alert')} fired</b>${firing > 0 && `, of which ${firing} had not resolved when last recorded`}.
${alerts.length === 1 ? 'It' : 'The longest'} was <code>${longest.name}</code> in ${threadName(longest)}, from ${instant(longest.firedAt)} UTC.
${zoomToAlert(view, longest)}`
}

/** @param {View} view */
function outlier ({ selected }) {
  if (!selected || selected.covers.threads || selected.threads.length < 3) return null
  const ranked = selected.threads.map(({ name, figures }) => ({ name, ms: figures.lag.p99Ms })).sort((a, b) => b.ms - a.ms)
  const [worst, median] = [ranked[0], ranked[ranked.length >> 1]]
  return worst.ms >= Math.max(LEAST_OUTLIER_MS, median.ms * OUTLIER_RATIO) &&
    html`Lag is uneven: p99 is <b>${duration(worst.ms)} in ${worst.name}</b>, and ${duration(median.ms)} in the median thread.`
}

/** @param {View} view */
function saturated (view) {
  const { utilization } = leadingFigures(view)
  return utilization >= SATURATED && html`The loop was <b>busy ${percent(utilization)} of the time</b>, so little is left for more load.`
}

/** @param {View} view */
function starved (view) {
  const figures = leadingFigures(view)
  const ms = figures.starvedMs ?? 0
  return busyShare(figures, ms) >= STARVED && ms >= figures.elapsedMs / 100 &&
    html`For ${percent(busyShare(figures, ms))} of its busy time the loop was <b>given no CPU</b>. Look at CPU limits and neighbours.`
}

/** @param {View} view */
function poolFull ({ figures: { threadPool } }) {
  return threadPool && poolAdvice(threadPool) &&
    html`The <b>thread pool was full</b>: the p99 of a job's wait for a thread is ${duration(threadPool.wait.p99Ms)}.`
}

/** @param {View} view */
function lookupsQueued ({ figures: { threadPool } }) {
  return threadPool && threadPool.lookupWait && lookupAdvice(threadPool) &&
    html`<b>DNS lookups queued</b>: the p99 of their wait for a thread is ${duration(threadPool.lookupWait.p99Ms)}.`
}

/** @param {View} view */
function waiting ({ figures, selected }) {
  const [slowest] = selected?.covers.work ? [] : waitingRoutes(figures)
  return slowest && html`<bdi>${waitingText(figures, slowest)}</bdi>.`
}

/** @param {View} view */
function ordinaryTime (view) {
  const [{ lag, utilization }, { hotspots }] = [leadingFigures(view), view.figures]
  const heaviest = !view.selected?.covers.profile && hotspots?.[0]
  const where = heaviest && heading(commonDirectory(view), heaviest.stack)
  return html`Lag p99 is ${duration(lag.p99Ms)}${view.roles && ` in ${servingText(view.roles.serving)}`}, with the loop busy ${percent(utilization)} of the time.${
    where ? html` The heaviest function, whose own time is ${percent(busyShare(view.figures, heaviest.totalMs))} of ${view.roles && 'all '}busy time, is ${where}.` : null}`
}

/** @param {View} view */
function findings (view) {
  /** @type {Content[]} */
  const faults = [hung, memoryFaults, unanswered, stalled, alerted, outlier, saturated, starved, poolFull, lookupsQueued].map((find) => find(view)).flat().filter(Boolean)
  const nothingRan = view.selected?.isPart ? 'No turn of the loop was recorded in this selection.' : 'The event loop never finished a turn.'
  const rest = view.figures.elapsedMs === 0
    ? [nothingRan]
    : [...faults.length === 0 ? [html`<b>No stalls or hangs:</b> no iteration reached ${stallThreshold(view)}.`] : [], waiting(view), keepsBlocking(view), ordinaryTime(view)].filter(Boolean)
  return html`<section id="findings" class="card findings ${faults.length > 0 ? 'regressed' : 'unchanged'}" aria-label="Findings">
<ul>${[...faults, ...rest].map((sentence) => html`<li>${typeof sentence === 'string' ? prose(sentence) : sentence}</li>`)}</ul></section>`
}

module.exports = { findings }
