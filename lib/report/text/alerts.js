'use strict'

const { duration, instant, number } = require('../../wording/format')
const { threadName } = require('../../wording/threads')
const { frameText } = require('./blockers')
const { indented } = require('./layout')

/** @typedef {import('../../native/analysis').RecordedAlert} RecordedAlert */

const MOST_ALERTS = 5

/** @param {RecordedAlert} alert */
const lengthMs = ({ firedAt, lastSeenAt }) => lastSeenAt - firedAt

/** @param {RecordedAlert} alert */
function alertText (alert) {
  const { name, metric, route, value, limit, firedAt, resolvedAt, lastSeenAt, cause, blocker, worstRoute } = alert
  const outcome = resolvedAt === null
    ? `still firing at ${instant(lastSeenAt)}`
    : `resolved after ${duration(lengthMs(alert))}`
  const evidence = [
    ...cause ? [`cause ${cause}`] : [],
    ...blocker ? [`worst blocker ${frameText(blocker)}`] : [],
    ...worstRoute ? [`most on ${worstRoute}`] : [],
  ]
  return [
    `${instant(firedAt)} UTC: ${name} fired in ${threadName(alert)}; ${outcome}`,
    `  ${[`${metric}${route ? ` of ${route}` : ''} was ${number(value)}, limit ${number(limit)}`, ...evidence].join('; ')}`,
  ]
}

/** @param {import('../../native/analysis').Report} report */
function alertsText ({ alerts }) {
  if (alerts.length === 0) return []
  const longest = [...alerts].sort((a, b) => lengthMs(b) - lengthMs(a)).slice(0, MOST_ALERTS)
  const rest = alerts.length > MOST_ALERTS ? [`and ${number(alerts.length - MOST_ALERTS)} shorter, which --json lists`] : []
  return [`Alerts: ${number(alerts.length)}`, ...indented([...alerts.filter((alert) => longest.includes(alert)).flatMap(alertText), ...rest])]
}

module.exports = { alertsText }
