'use strict'

// What was skipped in recordings, or is missing from their figures.

const { counted, percent } = require('./format')

/** @typedef {import('../native/analysis').Finding} Note */

/** @param {Note} skipped */
function skippedText (skipped) {
  /** @type {[number, string, string?][]} */
  const kinds = [
    [skipped.damagedLines, 'damaged or cut line', ` (first at ${skipped.firstDamaged})`],
    [skipped.abandonedArchives, 'archive', ' from the damage onwards'],
    [skipped.foreignLines, 'foreign line'],
    [skipped.duplicates, 'repeated interval'],
    [skipped.otherFiles, 'file', ' with no records'],
    [skipped.unreadable, 'unreadable path', ` (first ${skipped.firstUnreadable})`],
    [skipped.unknownPhaseBlockers, 'blocker', ' in an unknown phase'],
    [skipped.reformattedRecords, 'record', " reformatted over several lines or into an array (undo that with `jq -c .` or `jq -c '.[]'`)"],
  ]
  return `Skipped ${kinds.filter(([count]) => count > 0).map(([count, noun, more = '']) => counted(count, noun) + more).join(', ')}.`
}

/** @type {Record<string, (note: Note) => string>} */
const NOTES = {
  skipped: skippedText,
  mixedDetail: () => 'The intervals were recorded at different `detail`; only what all of them measured is shown.',
  mixedSampling: () => 'Some intervals were recorded without a profile, so there are no hotspots.',
  mixedRoutes: () => "Some intervals were recorded without routes, so the routes' figures are left out.",
  mixedOutcomes: () => 'Some intervals are from an earlier release, so statuses and open requests are left out, and errors include abandoned requests.',
  droppedAlerts: ({ kept }) => `There were more alerts than the ${kept} that are kept.`,
  droppedHosts: ({ kept }) => `There were more hosts than the ${kept} that are listed. The other figures are of all.`,
  nothingToFollow: ({ reason }) => `${reason[0].toUpperCase()}${reason.slice(1)}.`,
  unreadable: ({ path, error }) => `${path} cannot be read: ${error}`,
}

/** @type {(note: Note) => string} */
const noteText = (note) => NOTES[note.kind](note)

/** @type {(report: import('../native/analysis').FoundReport) => import('../native/analysis').Report} */
const wordedReport = (report) => ({ ...report, notes: report.notes.map(noteText) })

/** @type {(figures: { coverage: number | null }) => string | null} */
function coverageText ({ coverage }) {
  if (coverage === null || coverage >= 0.9995) return null
  return `Short tasks, drains and nextTick are estimated from the ${percent(coverage)} of busy time in which each was timed.`
}

module.exports = { coverageText, noteText, wordedReport }
