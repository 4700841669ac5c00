'use strict'

// The heap, and memory outside it.

const { bytes, capitalized, percent } = require('../../../wording/format')
const { LEAK_ADVICE, fullHeapText, outsideHeapTexts } = require('../../../wording/memory')
const { overTime } = require('../charts')
const { NOT_MEASURED, nothing, notice, section, tiles } = require('../parts')

/** @typedef {import('../view').View} View */

const MEGABYTES = { yLabel: 'Megabytes', unit: ' MB', yReaches: 1 }
const MEANING = 'The live heap is what a full collection left. External memory is Buffers and the like.'

/**
 * The page has the course of memory outside the heap only for the whole recording.
 * @param {View} view
 */
function memoryFaults ({ figures, memoryCourses, selected }) {
  const full = fullHeapText(figures.memory)
  return [...full ? [`${capitalized(full)} ${LEAK_ADVICE}`] : [], ...selected?.isPart ? [] : outsideHeapTexts(memoryCourses)]
}

/** @param {NonNullable<View['figures']['memory']>} memory */
function sizes ({ heapLiveBytes: live, heapLiveLimitBytes: limit, heapUsedBytes, externalBytes, rssBytes }) {
  return tiles([
    ['Live heap', live === null ? '-' : bytes(live), live === null ? 'no full collection yet' : `${percent(live / limit)} of ${bytes(limit)}`],
    ['Heap', bytes(heapUsedBytes), 'with its garbage'],
    ['External', bytes(externalBytes), 'outside the heap'],
    ['Resident', rssBytes === null ? '-' : bytes(rssBytes), 'the whole process'],
  ])
}

/** @param {View} view */
function chart (view) {
  return view.timeline.some((point) => point.memoryMb?.rss) && overTime('Highest in any thread', MEGABYTES, view, [
    { label: 'live heap', color: 'first', value: (point) => point.memoryMb?.heapLive ?? null },
    { label: 'external', color: 'second', value: (point) => point.memoryMb?.external ?? null },
    { label: 'resident', color: 'muted', dashed: true, value: (point) => point.memoryMb?.rss ?? null },
  ])
}

/** @param {View} view */
function memory (view) {
  const [last, course] = [view.figures.memory, chart(view)]
  if (!last) return section('Memory', MEANING, course || nothing(`Memory was ${NOT_MEASURED}.`))
  const whose = view.runs > 1 ? ', of the thread nearest its limit' : ''
  return section('Memory', `${MEANING} The figures are the last ones${whose}.`, sizes(last), notice('What to change', memoryFaults(view)), course)
}

module.exports = { memory, memoryFaults }
