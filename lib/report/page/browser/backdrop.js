'use strict'

// What a chart over time has behind its lines: pauses, stalls, hangs and alerts.

const { duration } = require('../../../wording/format')
const { endOf } = require('../timeline')
const { themed } = require('./dom')

const LEAST_MARK_PIXELS = 2
const ALERT_PIXELS = 6
/** A narrower pause has no room for its label. */
const LABELLED_PAUSE_PIXELS = 14

/**
 * @param {import('../chart').Chart} chart
 * @param {import('uplot')} plot
 */
function drawBackdrop ({ stretches = [], marks = [] }, plot) {
  const { ctx, bbox: { top, height } } = plot
  /** @type {(from: number, until: number) => [left: number, width: number]} */
  function across (from, until) {
    const left = plot.valToPos(from, 'x', true)
    return [left, Math.max(plot.valToPos(until, 'x', true) - left, LEAST_MARK_PIXELS * devicePixelRatio)]
  }
  const colors = Object.fromEntries(['grid', 'muted', 'stall', 'hang', 'alert'].map((name) => [name, themed(name)]))
  ctx.save()
  Object.assign(ctx, { font: `${12 * devicePixelRatio}px ${themed('sans')}`, textAlign: 'center', textBaseline: 'middle' })
  stretches.slice(1).forEach((next, index) => {
    const [left, width] = across(endOf(stretches[index]), next.x)
    ctx.fillStyle = colors.grid
    ctx.fillRect(left, top, width, height)
    if (width < LABELLED_PAUSE_PIXELS * devicePixelRatio) return
    ctx.save()
    ctx.translate(left + width / 2, top + height / 2)
    ctx.rotate(-Math.PI / 2)
    ctx.fillStyle = colors.muted
    ctx.fillText(`${duration(next.from - stretches[index].to)} not recorded`, 0, 0)
    ctx.restore()
  })
  for (const mark of marks) {
    const [left, width] = across(mark.x, mark.until)
    const upper = mark.height === undefined ? top : Math.max(top, plot.valToPos(mark.height, 'y', true))
    ctx.fillStyle = colors[mark.kind]
    ctx.fillRect(left, upper, width, mark.kind === 'alert' ? ALERT_PIXELS * devicePixelRatio : top + height - upper)
  }
  ctx.restore()
}

module.exports = { drawBackdrop }
