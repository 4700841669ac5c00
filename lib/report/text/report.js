'use strict'

const { alertsText } = require('./alerts')
const { causesSeen, explained, wordingsOf } = require('../../wording/causes')
const { blockersText, callText, frameText, hotspotsText } = require('./blockers')
const { counted, duration, instant, number, percent } = require('../../wording/format')
const { keyFrames } = require('../../wording/frames')
const { coverageText } = require('../../wording/notes')
const { rangeText } = require('../../wording/range')
const { othersText, servingText } = require('../../wording/roles')
const { requestIds } = require('../../wording/outcomes')
const { busyShare } = require('../../wording/shares')
const { threadName } = require('../../wording/threads')
const { hostsText } = require('./hosts')
const { indented, sections, table, wrapped } = require('./layout')
const { memoryText } = require('./memory')
const { outcomesText, routesText, threadPoolText, unansweredRequestsText, waitingRoutesText } = require('./requests')

/** @typedef {import('../../native/analysis').Report} Report */
/** @typedef {import('../../../index').Distribution} Distribution */

const MOST_STALLS = 5
const MERGED_PHASES = 'The phases timers, pending, idlePrepare and close were not told apart everywhere: ' +
  'some or all of their time is in check.'

/** @param {Report['figures']} figures */
function cpuRows (figures) {
  const { cpuMs, starvedMs } = figures
  if (cpuMs === null || starvedMs === null) return []
  return [['CPU', `${duration(cpuMs)} used, ${duration(starvedMs)} starved (${percent(busyShare(figures, starvedMs))} of busy time)`]]
}

/** @param {Report} report */
function overview ({ figures, roles, runs, intervals, nodeVersions, hosts, labels, range }) {
  const { from, to, elapsedMs, startupMs } = figures
  const leading = roles?.serving.figures ?? figures
  const { utilization, iterations, requests } = leading
  const labelList = Object.entries(labels).map(([name, values]) => `${name}=${values.join(',')}`)
  return table([
    ['Recorded', `${duration(elapsedMs)} of ${counted(runs, 'thread')} in ${counted(intervals, 'interval')}, ` +
      `on Node ${nodeVersions.join(', ')}`],
    ['Span', `${instant(from)} to ${instant(to)} UTC`],
    ...range ? [['Asked for', `${rangeText(range)}; each interval that overlaps it counts whole`]] : [],
    ...hosts.length === 1 ? [['Host', hosts[0].host]] : [],
    ...labelList.length > 0 ? [['Labels', labelList.join(' ')]] : [],
    ...roles ? [['Threads', `load, CPU, lag, phases and microtasks are of ${servingText(roles.serving)}; the rest is of all`]] : [],
    ['Load', `${percent(utilization)} busy, ${counted(iterations, 'iteration')}, ${counted(requests, 'HTTP request')}`],
    ...cpuRows(leading),
    ...roles ? [['Others', othersText(roles.others)]] : [],
    ['Start-up', `${runs > 1 ? 'up to ' : ''}${duration(startupMs)} before the loop began, and in no other figure`],
  ], [0, 1])
}

/** @param {Report} report */
function hangsText ({ hangs }) {
  if (hangs.length === 0) return []
  const lines = hangs.slice(0, MOST_STALLS).map((hang) => {
    const { threadId, startedAt, blockedMs, ended, stack } = hang
    const { lead } = keyFrames(stack)
    const where = lead ? ` in ${frameText(lead)}${callText(stack)}` : ''
    const outcome = ended ? 'It went on afterwards.' : 'The recording ends there, so no figure below has this time.'
    return `${instant(startedAt)} UTC: ${threadName(hang)}${threadId ? ',' : ''} hung for at least ` +
      `${duration(blockedMs)}${where}. ${outcome}`
  })
  return [`Hangs: ${number(hangs.length)}`, ...indented(lines)]
}

/** @param {Report} report */
function lagText ({ figures: { lag } }) {
  const values = [lag.meanMs, lag.p50Ms, lag.p90Ms, lag.p99Ms, lag.p999Ms, lag.maxMs]
  return table([['', 'mean', 'p50', 'p90', 'p99', 'p99.9', 'max'], ['Lag', ...values.map(duration)]])
}

/**
 * Phases and what runs inside them, in one table so that the columns line up.
 * @param {Report} report
 */
function timeText ({ figures }) {
  const { elapsedMs, waitMs, phases, tasks, microtasks, nextTick, gc } = figures
  /** @type {(totalMs: number) => string[]} */
  const time = (totalMs) => [percent(elapsedMs > 0 ? totalMs / elapsedMs : 0), duration(totalMs)]
  /** @type {(name: string, distribution?: Distribution | null) => string[][]} */
  const row = (name, distribution) => {
    if (!distribution) return []
    const { totalMs, count, p50Ms, p99Ms, maxMs } = distribution
    return [[`  ${name}`, ...time(totalMs), number(count), ...count > 0 ? [p50Ms, p99Ms, maxMs].map(duration) : []]]
  }
  const columns = ['share', 'total', 'count', 'p50', 'p99', 'max']
  const inside = [
    ...row('tasks', tasks),
    ...row('microtask drains', microtasks?.drains),
    ...row('nextTick', nextTick),
    ...Object.entries(gc ?? {}).flatMap(([kind, distribution]) => row(`GC ${kind}`, distribution)),
  ]
  const lines = table([
    ['Phases', ...columns],
    ...Object.entries(phases).flatMap(([name, phase]) => row(name, phase)),
    ['  waiting', ...time(waitMs)],
    ...inside.length > 0 ? [[], ['Inside the phases', ...columns], ...inside] : [],
  ])
  const estimated = coverageText(figures)
  return estimated ? [...lines, `  ${estimated}`] : lines
}

/** @param {Report} report */
function microtasksText ({ figures: { microtasks } }) {
  if (!microtasks) return []
  const { largeDrains, storms, executed, perDrain } = microtasks
  const large = `Microtasks: ${counted(largeDrains, 'large drain')}${storms === null ? '' : `, ${counted(storms, 'storm')}`}`
  if (executed === null || !perDrain) return [large]
  const { p50, p99, max } = perDrain
  return [`${large}; ${number(executed)} run, per drain p50 ${number(p50)}, p99 ${number(p99)}, max ${number(max)}`]
}

/** @param {import('../../../index').Stall} stall */
function stallRow ({ startedAt, durationMs, cpuMs, phase, cause, stack }) {
  const { lead } = keyFrames(stack)
  const where = lead ? frameText(lead) + callText(stack) : '-'
  const cpu = cpuMs === null ? '-' : duration(cpuMs)
  return [instant(startedAt), duration(durationMs), cpu, phase ?? '-', cause ?? '-', where]
}

/** @type {(stalls: import('../../../index').Stall[], hosts: (string | null)[]) => string[]} */
function stallTable (stalls, hosts) {
  const [header, ...rows] = table([['longest (UTC)', 'length', 'CPU', 'phase', 'cause', 'function'], ...stalls.map(stallRow)], [0, 3, 4, 5])
  return [header, ...stalls.flatMap((stall, rank) => {
    const request = [...hosts[rank] ? [`in ${hosts[rank]}`] : [], ...stall.route ? [`on ${stall.route}`] : [], ...requestIds(stall)].join(', ')
    return [rows[rank], ...indented(request ? [request] : [])]
  })]
}

/** @param {Report} report */
function stallsText ({ figures: { stalls }, stallsByCause, stallHosts, hosts }) {
  if (stalls.count === 0) return ['Stalls: none']
  const causes = causesSeen(stallsByCause)
  const byCause = causes.map((cause) => `${cause} ${number(stallsByCause[cause])}`).join(', ')
  return [
    `Stalls: ${number(stalls.count)}, ${duration(stalls.totalMs)} in all${byCause && ` (${byCause})`}`,
    ...indented(stallTable(stalls.longest.slice(0, MOST_STALLS), hosts.length > 1 ? stallHosts : [])),
    ...indented(causes.flatMap((cause) => wordingsOf(cause, stalls.longest).map((wording) => `${cause}: ${explained(wording)}`))),
  ]
}

/** @param {Report} report */
function caveats ({ features, figures, notes }) {
  const measured = { 'tasks and microtasks': features.tasks, GC: features.gc, blockers: features.stacks }
  const missing = Object.entries(measured).filter(([, isMeasured]) => !isMeasured).map(([name]) => name)
  return [
    ...missing.length > 0 ? [`Not measured: ${missing.join(', ')}.`] : [],
    ...features.sixPhases ? [] : [MERGED_PHASES],
    ...figures.dropped > 0 ? [`The percentiles miss ${counted(figures.dropped, 'dropped sample')}.`] : [],
    ...notes,
  ]
}

/** @param {Report} report */
function reportText (report) {
  if (report.figures.elapsedMs === 0) {
    return sections(overview(report), hangsText(report), alertsText(report), [`The event loop never ${report.hangs.length > 0 ? 'finished a turn' : 'ran'}.`, ...report.notes])
  }
  const blockers = report.features.stacks ? blockersText('Blockers', report.figures.blockers) : []
  // An idle thread, such as a cluster's primary, would water these down.
  const serving = { ...report, ...report.roles?.serving }
  const parts = [
    ...[overview, hostsText, hangsText, unansweredRequestsText, alertsText, memoryText].map((part) => part(report)),
    ...[lagText, timeText, microtasksText].map((part) => part(serving)),
    ...[routesText, outcomesText, waitingRoutesText, threadPoolText, stallsText].map((part) => part(report)),
  ]
  return sections(...parts, blockers, hotspotsText(report.figures), caveats(report)).flatMap((line) => wrapped(line))
}

module.exports = { MERGED_PHASES, lagText, timeText, microtasksText, reportText }
