'use strict'

// Microtask drains.

const { MILLISECONDS, PER_SECOND, byPercentile, overTime, overlaid, sampledCurves } = require('../charts')
const { counted, duration, number } = require('../../../wording/format')
const { NOT_MEASURED, columns, measured, nothing, section, tiles, unmeasured } = require('../parts')
const { summed } = require('../words')

/** @typedef {import('../../../native/analysis').Point} Point */

const TITLE = 'Microtask drains'
const MEANING = 'Promise callbacks and awaits run until none is left. Nothing else gets a turn meanwhile.'
const NONE = 'No microtasks ran.'

const longest = (/** @type {Point} */ point) => point.longestDrainMs

/** @param {import('../view').View} report */
function drains (report) {
  const { microtasks } = report.figures
  if (!microtasks) return section(TITLE, MEANING, unmeasured('Drains'))
  if (microtasks.drains.count === 0) return section(TITLE, MEANING, nothing(NONE))
  const { drains, executed, perDrain, largeDrains } = microtasks
  const isPart = report.selected?.isPart ?? false
  const look = { label: 'drains', color: 'first' }
  return section(
    TITLE,
    MEANING,
    tiles([
      ['Drains', number(drains.count), `${duration(drains.totalMs)} in all${summed(report)}`],
      ['Longest drain', duration(drains.maxMs), !isPart && `p99 ${duration(drains.p99Ms)}`],
      ['Microtasks', measured(executed, number), !isPart && perDrain && `${number(perDrain.p50)} in a typical drain`],
      ['Most in one drain', measured(perDrain?.max, number), counted(largeDrains, 'large drain')],
    ]),
    columns(
      overTime('Longest drain over time', MILLISECONDS, report, [{ ...look, value: longest }]),
      !isPart && byPercentile('Drains by percentile', report.curves.quantiles, [{ ...look, values: report.curves.drainsMs }]),
    ),
    largeDrains > 0 &&
      overTime('Large drains', PER_SECOND, report, [{ ...look, value: (point) => point.largeDrainsPerSecond }]),
  )
}

/** @param {import('../charts').Side[]} sides */
function comparedDrains (sides) {
  const drawn = sides.filter(({ report }) => sampledCurves(report).drainsMs)
  const missing = sides.filter((side) => !drawn.includes(side)).map(({ label, report }) => {
    return nothing(`${label}: ${report.figures.microtasks ? 'no microtasks ran' : `drains were ${NOT_MEASURED}`}.`)
  })
  const curves = drawn.map(({ report, ...look }) => ({ ...look, values: report.curves.drainsMs }))
  return section(TITLE, MEANING, missing, drawn.length > 0 && columns(
    overlaid('Longest drain over time', MILLISECONDS, drawn, longest),
    byPercentile('Drains by percentile', drawn[0].report.curves.quantiles, curves),
  ))
}

module.exports = { drains, comparedDrains }
