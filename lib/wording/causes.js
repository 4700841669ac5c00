'use strict'

/** @typedef {NonNullable<import('../../index').Stall['cause']>} Cause */

/** @type {Record<Cause, { label: string, advice: string }>} */
const CAUSES = {
  callback: { label: 'One long callback', advice: 'Use an asynchronous form, limit the input, or move it to a worker.' },
  microtasks: { label: 'Microtasks', advice: 'Yield with setImmediate inside the loop that awaits.' },
  nextTick: { label: 'The nextTick queue', advice: 'Queue the work with setImmediate instead.' },
  gc: { label: 'Garbage collection', advice: 'Allocate less at once, or give the heap more room.' },
  backlog: { label: 'Many short callbacks', advice: 'Spread timers with jitter, or limit concurrency.' },
  suspended: { label: 'Process frozen', advice: 'Look for what paused the process, outside the code.' },
  starved: { label: 'No CPU to run on', advice: 'Raise the CPU limit, or move the busy neighbours; the code is not at fault.' },
}

/** @type {(cause: Cause) => string} */
const explained = (cause) => `${CAUSES[cause].label}. ${CAUSES[cause].advice}`

/**
 * The causes that occurred, the most frequent first.
 * @param {Record<Cause, number>} counts
 */
function causesSeen (counts) {
  return /** @type {Cause[]} */ (Object.keys(CAUSES)).filter((cause) => counts[cause] > 0).sort((a, b) => counts[b] - counts[a])
}

module.exports = { CAUSES, explained, causesSeen }
