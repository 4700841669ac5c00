'use strict'

// Memory as the log, the terminal and the page say it.

const { bytes, duration, percent } = require('./format')

/**
 * @typedef {NonNullable<import('../../index').Metrics['memory']>} Memory
 * @typedef {import('../native/analysis').Course} Course
 */

/** As in crates/model/src/memory.rs. */
const NEARLY_FULL = 0.8
const CROWDED = 2 / 3
/** Buffers that are garbage can reach 64 MB before V8 collects them. */
const NOTABLE_GROWTH = 100 * 2 ** 20

const LEAK_ADVICE = 'Suspect a leak: take two heap snapshots a minute apart (node --heapsnapshot-signal=SIGUSR2), and see what grew. ' +
  'If it is all needed, raise --max-old-space-size.'
const EXTERNAL_ADVICE = 'Look for a stream that is written to without back-pressure (use pipeline, or wait for drain), ' +
  'and for Buffers that are kept.'
const NATIVE_ADVICE = "Look at addons, workers' heaps, and zlib or TLS streams that are never closed."

/** @type {(heapPressure: number | null | undefined) => boolean} */
const isNearlyFull = (heapPressure) => (heapPressure ?? 0) > NEARLY_FULL

/** V8 then collects ever more often, whatever allocates. @type {typeof isNearlyFull} */
const isCrowded = (heapPressure) => (heapPressure ?? 0) >= CROWDED

/**
 * Such as `170 MB of 200 MB (85.0%)`.
 * @param {Memory} memory
 */
function liveText ({ heapLiveBytes, heapLiveLimitBytes }) {
  return heapLiveBytes === null ? null : `${bytes(heapLiveBytes)} of ${bytes(heapLiveLimitBytes)} (${percent(heapLiveBytes / heapLiveLimitBytes)})`
}

/**
 * Null unless the heap is nearly full, or on course to be.
 * @param {Memory | null} memory
 */
function fullHeapText (memory) {
  if (!memory?.heapLiveBytes || !isNearlyFull(memory.heapPressure)) return null
  const { heapLiveBytes, heapLiveLimitBytes, heapGrowthBytesPerSecond: pace } = memory
  const state = isNearlyFull(heapLiveBytes / heapLiveLimitBytes) ? 'nearly full' : 'filling up'
  const seconds = pace ? Math.ceil((heapLiveLimitBytes - heapLiveBytes) / pace) : 0
  const outlook = pace && seconds > 0 ? ` At ${bytes(pace * 60)} a minute, it reaches the heap limit in about ${duration(seconds * 1000)}.` : ''
  return `the heap is ${state}: ${liveText(memory)} survived the last full collection.${outlook}`
}

/** @param {Course} course */
function courseText ({ firstBytes, peakBytes, lastBytes, from, to }) {
  const peak = bytes(peakBytes) !== bytes(Math.max(firstBytes, lastBytes)) ? `, with a peak of ${bytes(peakBytes)}` : ''
  return `from ${bytes(firstBytes)} to ${bytes(lastBytes)} in ${duration(to - from)}${peak}`
}

/**
 * What grew outside the heap, each with its advice.
 * @param {import('../native/analysis').Report['memoryCourses']} courses
 */
function outsideHeapTexts ({ external, native }) {
  /** @type {(course: Course | null, end: 'peakBytes' | 'lastBytes', what: string, advice: string) => string[]} */
  const ifGrown = (course, end, what, advice) => {
    const hasGrown = course && course[end] - course.firstBytes >= Math.max(NOTABLE_GROWTH, course.firstBytes / 2)
    return hasGrown ? [`Memory grew outside the heap: ${what} went ${courseText(course)}. ${advice}`] : []
  }
  return [
    ...ifGrown(external, 'peakBytes', 'Buffers and other external memory', EXTERNAL_ADVICE),
    ...ifGrown(native, 'lastBytes', 'resident memory that V8 does not know of', NATIVE_ADVICE),
  ]
}

module.exports = { LEAK_ADVICE, isCrowded, isNearlyFull, liveText, fullHeapText, courseText, outsideHeapTexts }
