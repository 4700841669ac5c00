'use strict'

// One screen of `top`.

const { duration, instant, number, percent } = require('../../wording/format')
const { keyFrames, shortFrame } = require('../../wording/frames')
const { noteText } = require('../../wording/notes')
const { refused, unansweredTexts } = require('../../wording/outcomes')
const { notableRoutes, routeRows, unroutedNote } = require('../../wording/routes')
const { busyShare } = require('../../wording/shares')
const { elided, sections, table, wrapped } = require('./layout')
const { STATES, threadsText } = require('./top-threads')

/** @typedef {import('../../native/top').View} View */

const LONGEST_LIST = 8
/** Lists are this short before any thread is left out. */
const SHORT_LIST = 2
const FEWEST_THREADS = 3
const STALL_HOST_COLUMNS = 15
const NOTHING = [
  'Nothing has been recorded there lately.',
  'A process shows once it has written its first line, after 10 s by default.',
  '`loopscope report` reads older recordings.',
]

/**
 * A table whose one column of names takes what the figures leave.
 * @param {string[][]} rows
 * @param {number[]} textColumns the last of these has the names
 * @param {number} columns
 * @param {(string | null)[]} [routes] one for each row after the header, added to its name where there is room
 */
function fitted (rows, textColumns, columns, routes = []) {
  const names = textColumns.at(-1)
  const others = rows[0].map((_, at) => at === names ? 0 : Math.max(...rows.map((row) => row[at].length)) + 2)
  const room = Math.max(columns - others.reduce((sum, width) => sum + width), 10)
  /** @type {(name: string, route?: string | null) => string} */
  const named = (name, route) => elided(route && `${name} on ${route}`.length <= room ? `${name} on ${route}` : name, room)
  return table(rows.map((row, index) => row.map((cell, at) => at === names ? named(cell, routes[index - 1]) : cell)), textColumns)
}

/** @param {View} view */
const hostsOf = ({ threads, stalls }) => [...new Set([...threads, ...stalls].map(({ host }) => host))]

/** @type {(view: View, now: number) => string} */
function heading (view, now) {
  const [{ threads }, hosts] = [view, hostsOf(view)]
  const count = (/** @type {string} */ state) => threads.filter((thread) => thread.state === state).length
  const states = STATES.filter(count).map((state) => `${count(state)} ${state}`)
  const spanMs = Math.max(0, ...threads.map(({ figures }) => figures?.elapsedMs ?? 0))
  const span = spanMs > 0 ? `; figures of ${duration(Math.ceil(spanMs / 1000 - 0.5) * 1000 || spanMs)}` : ''
  const on = hosts.length === 1 && hosts[0] && threads.length > 0 ? ` on ${hosts[0]}` : ''
  return `${instant(now)} UTC  ${states.join(', ')}${on}${span}`.trimEnd()
}

/** @typedef {(view: View, most: number, columns: number) => string[]} List */

/** @type {List} */
function routesText ({ figures }, most, columns) {
  if (!figures?.routes?.length) return []
  const [listed, note] = [notableRoutes(figures, most), unroutedNote(figures)]
  const outcomeHeader = listed[0].statuses ? ['4xx', 'open'] : []
  const rows = routeRows(figures, listed).map(([name, requests, errors, , p99, , share], at) => {
    const outcomes = listed[at]?.statuses ? [refused(listed[at]), listed[at].open ?? 0].map(number) : outcomeHeader.map(() => '')
    return [`  ${name}`, requests, errors, ...outcomes, p99, share]
  })
  return [
    ...unansweredTexts(figures.routes, { withIds: false }).slice(0, most),
    ...note ? [note] : [],
    ...fitted([['Routes', 'requests', 'errors', ...outcomeHeader, 'p99', 'loop share'], ...rows], [0], columns),
  ]
}

/** @type {List} */
function hotspotsText ({ figures }, most, columns) {
  if (!figures?.hotspots?.length) return []
  const rows = figures.hotspots.slice(0, most).map((hotspot) => {
    return [`  ${shortFrame(hotspot)}`, percent(busyShare(figures, hotspot.totalMs))]
  })
  return fitted([['Hotspots', 'of busy time'], ...rows], [0], columns, figures.hotspots.map(({ route }) => route))
}

/** @type {List} */
function stallsText (view, most, columns) {
  const [{ stalls }, showsHost] = [view, hostsOf(view).length > 1]
  if (stalls.length === 0) return []
  const rows = stalls.slice(0, most).map(({ startedAt, host, pid, threadId, durationMs, cause, stack }) => {
    const { lead } = keyFrames(stack)
    const thread = [...showsHost ? [elided(host ?? '-', STALL_HOST_COLUMNS)] : [], threadId ? `${pid}/${threadId}` : String(pid)]
    return [`  ${instant(startedAt).slice(-8)}`, ...thread, duration(durationMs), cause ?? '-', lead ? shortFrame(lead) : '-']
  })
  const header = ['Stalls', ...showsHost ? ['host'] : [], 'pid', 'length', 'cause', 'function']
  return fitted([header, ...rows], showsHost ? [0, 1, 4, 5] : [0, 3, 4], columns, stalls.map(({ route }) => route))
}

/**
 * @param {View} view
 * @param {number} now
 * @param {{ columns: number, rows: number }} size
 */
function topText (view, now, { columns, rows }) {
  const showsHost = hostsOf(view).length > 1
  /** @type {(mostThreads: number, mostInList: number) => string[]} */
  const screen = (mostThreads, mostInList) => sections(
    [heading(view, now), ...view.threads.length > 0 ? threadsText(view.threads, now, { most: mostThreads, showsHost, columns }) : NOTHING],
    ...[routesText, hotspotsText, stallsText].map((list) => list(view, mostInList, columns)),
    view.notes.flatMap((note) => wrapped(noteText(note), '  ', columns)),
  )
  let [mostThreads, mostInList] = [Math.min(view.threads.length, rows), LONGEST_LIST]
  while (mostInList > SHORT_LIST && screen(mostThreads, mostInList).length > rows) mostInList--
  while (mostThreads > FEWEST_THREADS && screen(mostThreads, mostInList).length > rows) mostThreads--
  return screen(mostThreads, mostInList).slice(0, rows).map((line) => elided(line, columns))
}

module.exports = { topText }
