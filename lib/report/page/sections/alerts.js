'use strict'

// The alerts that fired.

const { counted, duration, instant, number } = require('../../../wording/format')
const { html } = require('../html')
const { folded, section, zoomButton } = require('../parts')
const { commonDirectory } = require('../paths')
const { threadName, timeOfDay } = require('../words')
const { entries, entry, located, onRoute } = require('./stacks')

/** @typedef {import('../../../native/analysis').RecordedAlert} Alert */

const MOST_UNFOLDED = 5
/** For recordings that do not say. It is a rule's default window, and more than any default rule looks back. */
const USUAL_LOOKBACK_MS = 60_000

/** @type {(alert: Alert) => number} */
const lengthMs = ({ firedAt, lastSeenAt }) => lastSeenAt - firedAt

/** @type {(alerts: Alert[]) => Alert[]} */
const longestFirst = (alerts) => [...alerts].sort((a, b) => lengthMs(b) - lengthMs(a))

/**
 * The cause lies before the alert, and in its own thread.
 * @param {import('../view').View} view
 * @param {Alert} alert
 */
function zoomToAlert (view, alert) {
  const { firedAt, lookbackMs = USUAL_LOOKBACK_MS } = alert
  return zoomButton(view, firedAt - lookbackMs, lookbackMs + lengthMs(alert), { thread: view.selected?.alertThreads.get(alert), contextMs: 0 })
}

/**
 * @param {import('../view').View} view
 * @param {string} [title]
 */
function alerts (view, title = 'Alerts') {
  const directory = commonDirectory(view)
  const list = longestFirst(view.alerts).map((alert) => {
    const { name, metric, route, value, limit, firedAt, resolvedAt, cause, blocker, worstRoute } = alert
    return entry([html`<b><bdi>${name}</bdi></b> <span class="label">${threadName(alert)}</span>`, onRoute('on', route), onRoute('mostly on', worstRoute ?? null)], [
      ['Fired', timeOfDay(firedAt)],
      ['For', duration(lengthMs(alert))],
      ['Outcome', resolvedAt === null ? 'still firing' : 'resolved'],
    ], html`<p>At ${instant(firedAt)}, <code>${metric}</code> was ${number(value)}, against a limit of ${number(limit)}.
${cause && `Cause: ${cause}.`} ${blocker && html`Worst blocker: ${located(directory, blocker)}.`} ${zoomToAlert(view, alert)}</p>`)
  })
  const rest = list.slice(MOST_UNFOLDED)
  return list.length > 0 && section(
    title,
    'The rules that fired in a process, longest first. A rule looks back over its window, so the cause lies before it, and a zoom includes that time.',
    entries(list.slice(0, MOST_UNFOLDED)),
    rest.length > 0 && folded(counted(rest.length, 'more alert'), entries(rest)),
  )
}

module.exports = { alerts, longestFirst, zoomToAlert }
