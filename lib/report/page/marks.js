'use strict'

// Stalls, hangs and alerts, each at its own instant on the time axis.

const { duration } = require('../../wording/format')
const { keyFrames } = require('../../wording/frames')
const { endOf, placeOf } = require('./timeline')
const { threadName, timeOfDay } = require('./words')

/** @typedef {import('./chart').Mark} Mark */

/** About the width of a chart in pixels. A stall that would hide behind a longer one is left out. */
const COLUMNS = 1000

/** @param {import('loopscope').Frame[] | null} stack */
function inFunction (stack) {
  const { lead } = keyFrames(stack)
  return lead ? ` in ${lead.function}` : ''
}

/**
 * @param {import('./view').View} view
 * @param {import('./chart').Stretch[]} stretches
 * @returns {Mark[]}
 */
function marksOf ({ figures, hangs, alerts, selected }, stretches) {
  const lying = (/** @type {number} */ from, /** @type {number} */ ms) => {
    return { x: placeOf(stretches, from), until: placeOf(stretches, from + ms) }
  }
  const width = endOf(stretches[stretches.length - 1])
  /** @type {Map<number, Mark>} */
  const stalls = new Map()
  for (const { startedAt, durationMs, stack } of selected?.stalls ?? figures.stalls.longest) {
    const where = lying(startedAt, durationMs)
    const column = Math.round(where.x / width * COLUMNS)
    if (stalls.has(column) || durationMs <= 0) continue
    const text = `${timeOfDay(startedAt)} stall of ${duration(durationMs)}${inFunction(stack)}`
    stalls.set(column, { kind: 'stall', ...where, height: durationMs, text })
  }
  /** @type {(hang: typeof hangs[0]) => Mark} */
  const ofHang = (hang) => ({
    kind: 'hang',
    ...lying(hang.startedAt, hang.blockedMs),
    text: `${timeOfDay(hang.startedAt)} ${threadName(hang)} hung${inFunction(hang.stack)}`,
  })
  /** @type {(alert: typeof alerts[0]) => Mark} */
  const ofAlert = (alert) => ({
    kind: 'alert',
    ...lying(alert.firedAt, alert.lastSeenAt - alert.firedAt),
    text: `${timeOfDay(alert.firedAt)} alert ${alert.name} in ${threadName(alert)}`,
  })
  return [...hangs.map(ofHang), ...stalls.values(), ...alerts.map(ofAlert)]
}

module.exports = { marksOf }
