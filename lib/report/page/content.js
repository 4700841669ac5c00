'use strict'

// All of a report's page that follows the selection. It is made once for the file, and again in the browser.

const { othersText, servingText } = require('../../wording/roles')
const { notice } = require('./parts')
const { alerts } = require('./sections/alerts')
const { drains } = require('./sections/drains')
const { findings } = require('./sections/findings')
const { flame } = require('./sections/flame')
const { blockers, hotspots } = require('./sections/functions')
const { lag } = require('./sections/lag')
const { memory } = require('./sections/memory')
const { durations, headline, shortcomings } = require('./sections/overview')
const { phases } = require('./sections/phases')
const { processes } = require('./sections/processes')
const { outcomes, routes, threadPool } = require('./sections/requests')
const { hangs, stalls } = require('./sections/stalls')

/** @param {import('./view').View} view */
function rolesNote ({ roles }) {
  if (!roles) return []
  return [`The figures above, but for the stalls, are of ${servingText(roles.serving)}. What follows is of all threads, ` +
    `including ${othersText(roles.others)}.`]
}

/**
 * @param {import('./view').View} view
 * @returns {import('./html').Content}
 */
function reportContent (view) {
  const notes = () => notice('Notes', [...rolesNote(view), ...view.notes, ...shortcomings(view)])
  const sections = view.figures.elapsedMs === 0 || view.timeline.length === 0
    ? [findings, notes, hangs, alerts]
    : [findings, headline, notes, lag, processes, hangs, alerts, stalls, blockers, routes, outcomes, flame, hotspots, memory, threadPool, phases, drains, durations]
  return sections.map((section) => section(view))
}

module.exports = { reportContent }
