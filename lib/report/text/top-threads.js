'use strict'

// The first table of `top`: a row for each thread.

const { counted, duration, number, percent } = require('../../wording/format')
const { keyFrames, shortFrame } = require('../../wording/frames')
const { isNearlyFull, liveText } = require('../../wording/memory')
const { lookupAdvice } = require('../../wording/thread-pool')
const { elided, table } = require('./layout')

/** @typedef {import('../../native/top').ThreadRow} ThreadRow */

const FIGURES = ['lag p99', 'lag max', 'busy', 'pool p99', 'req/s']
const SCRIPT_COLUMNS = 14
const FEWEST_HOST_COLUMNS = 11
/** The worst first. */
const STATES = ['blocked', 'silent', 'running', 'ended']
/** Starvation is mentioned from this share of busy time, if it is also this share of all time. */
const STARVED = { ofBusy: 0.25, ofElapsed: 0.02 }

/**
 * No function is charged for starved time, so nothing else on the screen would explain the lag.
 * @param {ThreadRow['figures']} figures
 */
function starvedText (figures) {
  if (!figures?.starvedMs || figures.starvedMs < figures.elapsedMs * STARVED.ofElapsed) return []
  const share = Math.min(figures.starvedMs / (figures.elapsedMs * figures.utilization), 1)
  return share < STARVED.ofBusy ? [] : [`no CPU for ${percent(share)} of busy time: check its limit and neighbours`]
}

/** @param {NonNullable<ThreadRow['figures']>} figures */
function resourceTexts ({ memory, poolWaitP99Ms, lookupWaitP99Ms }) {
  const lookups = { p99Ms: lookupWaitP99Ms ?? 0 }
  return [
    ...memory && isNearlyFull(memory.heapPressure) ? [`live heap ${liveText(memory)}: look for a leak`] : [],
    ...lookupAdvice({ wait: { p99Ms: poolWaitP99Ms ?? 0 }, lookupWait: lookups }) ? [`DNS lookups queue: p99 ${duration(lookups.p99Ms)}`] : [],
  ]
}

/** @param {NonNullable<ThreadRow['block']>} block */
const blockText = ({ isHang, blockedMs }) => `${isHang ? 'HUNG' : 'BLOCKED'} for at least ${duration(blockedMs)}`

/** @type {(thread: ThreadRow, now: number) => string} */
function stateText ({ state, seenAt, block }, now) {
  const ago = duration(Math.max(Math.round((now - seenAt) / 1000), 1) * 1000)
  if (state === 'ended') return `ended ${ago} ago`
  if (state === 'silent') return `SILENT for ${ago}: killed or frozen?`
  return block ? blockText(block) : 'starting: its loop has not run yet'
}

/** @param {ThreadRow} thread */
function details ({ state, block, firing, figures }) {
  const { lead } = keyFrames(block?.stack ?? null)
  const where = [...block && state === 'silent' ? [`last seen ${blockText(block)}`] : [], ...lead ? [`in ${shortFrame(lead)}`] : []]
  const alerts = firing.filter(() => state === 'running' || state === 'blocked').map(({ name, metric, limit, route }) => {
    return `ALERT ${name}: ${metric}${route ? ` of ${route}` : ''} went over ${number(limit)}`
  })
  return [...where.length > 0 ? [where.join(' ')] : [], ...alerts, ...figures ? resourceTexts(figures) : [], ...starvedText(figures)]
}

/** @param {ThreadRow} thread */
function figureCells ({ figures }) {
  if (!figures) return []
  const { lagP99Ms, lagMaxMs, utilization, poolWaitP99Ms, requests, elapsedMs } = figures
  const pool = poolWaitP99Ms === null ? '-' : duration(poolWaitP99Ms)
  return [duration(lagP99Ms), duration(lagMaxMs), percent(utilization), pool, number(requests * 1000 / elapsedMs)]
}

/**
 * Several hosts get a column, with the room that is left, and with the script's if that tells nothing.
 * @param {ThreadRow[]} threads
 * @param {boolean} showsHost
 * @param {number} columns
 * @returns {{ rows: string[][], names: number, textColumns: number[] }} `names` columns come before the figures
 */
function layOut (threads, showsHost, columns) {
  const showsScript = !showsHost || threads.some(({ script }) => script !== threads[0].script)
  const rows = [['pid', 'thread', ...showsScript ? ['script'] : [], ...FIGURES], ...threads.map((thread) => [
    String(thread.pid),
    thread.threadId ? String(thread.threadId) : 'main',
    ...showsScript ? [elided(thread.script ?? '-', SCRIPT_COLUMNS)] : [],
    ...figureCells(thread),
  ])]
  if (!showsHost) return { rows, names: 3, textColumns: [1, 2] }
  const room = Math.max(columns - table(rows)[0].length - 2, FEWEST_HOST_COLUMNS)
  const hosts = ['host', ...threads.map(({ host }) => elided(host ?? '-', room))]
  return { rows: rows.map((row, at) => [hosts[at], ...row]), names: showsScript ? 4 : 3, textColumns: showsScript ? [0, 2, 3] : [0, 2] }
}

/** @type {(a: ThreadRow, b: ThreadRow) => number} */
const byTrouble = (a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state) || b.firing.length - a.firing.length

/** @type {(a: ThreadRow, b: ThreadRow) => number} */
const byName = (a, b) => (a.host ?? '').localeCompare(b.host ?? '') || a.pid - b.pid || a.threadId - b.threadId

/**
 * Those in trouble come first, and the rest keep their places. Where not all fit, those with the most lag stay.
 * @param {ThreadRow[]} threads
 * @param {number} now
 * @param {{ most: number, showsHost: boolean, columns: number }} layout
 */
function threadsText (threads, now, { most, showsHost, columns }) {
  const worst = [...threads].sort((a, b) => byTrouble(a, b) || (b.figures?.lagP99Ms ?? 0) - (a.figures?.lagP99Ms ?? 0))
  const listed = worst.slice(0, most).sort((a, b) => byTrouble(a, b) || byName(a, b))
  const { rows, names, textColumns } = layOut(listed, showsHost, columns)
  const [header, ...lines] = table(rows, textColumns)
  const namesWidth = table(rows.map((row, at) => [...row.slice(0, names), at === 0 ? '|' : '']), textColumns)[0].length - 1
  const margin = ' '.repeat(showsHost ? 2 : header.indexOf('thread'))
  return [
    header,
    ...listed.flatMap((thread, at) => [
      thread.figures ? lines[at] : lines[at].padEnd(namesWidth) + stateText(thread, now),
      ...details(thread).map((text) => margin + text),
    ]),
    ...threads.length > listed.length ? [`${margin}and ${counted(threads.length - listed.length, 'more thread')}`] : [],
  ]
}

module.exports = { STATES, threadsText }
