'use strict'

const { LEAK_ADVICE, isCrowded, isNearlyFull } = require('./memory')

/** @typedef {import('../../index').Stall} Stall */
/** @typedef {NonNullable<Stall['cause']>} Cause */

/** @type {Record<Cause, { label: string, advice: string }>} */
const CAUSES = {
  callback: { label: 'One long callback', advice: 'Use an asynchronous form, limit the input, or move it to a worker.' },
  microtasks: { label: 'Microtasks', advice: 'Yield with setImmediate inside the loop that awaits.' },
  nextTick: { label: 'The nextTick queue', advice: 'Queue the work with setImmediate instead.' },
  gc: { label: 'Garbage collection', advice: 'Allocate less at once, or give the heap more room.' },
  backlog: { label: 'Many short callbacks', advice: 'Spread timers with jitter, or limit concurrency.' },
  suspended: { label: 'Process frozen', advice: 'Look for what paused the process, outside the code.' },
  starved: { label: 'No CPU to run on', advice: 'Raise the CPU limit, or see what else has the CPU: neighbours, or its own threads.' },
}

/** A `callback` stall whose thread slept. Making its code faster would change nothing. */
const WAITING = {
  label: 'One long callback that waited, using little CPU',
  advice: 'Replace the synchronous file, process or log call with an asynchronous one.',
}

const FULL_HEAP = { label: 'Garbage collection in a nearly full heap', advice: LEAK_ADVICE }

/** @param {Stall} stall */
function isWaiting ({ cause, durationMs, cpuMs, starvedMs, gcMs }) {
  // Without starvedMs, a throttled thread looks the same. So does one that waited for the collector's threads.
  return cause === 'callback' && cpuMs !== null && starvedMs !== null && cpuMs + starvedMs + (gcMs ?? 0) < durationMs / 2
}

/** @type {(cause: Cause, stall: Stall) => { label: string, advice: string }} */
function wordingOf (cause, stall) {
  if (cause === 'gc' && isCrowded(stall.heapPressure)) return FULL_HEAP
  return isWaiting(stall) ? WAITING : CAUSES[cause]
}

/** @type {(stall: Stall) => string} */
const heapRemark = ({ cause, heapPressure }) => cause !== 'gc' && isNearlyFull(heapPressure) ? ' But the heap is nearly full, which slows all code: look for a leak first.' : ''

/** @type {(wording: { label: string, advice: string }) => string} */
const explained = ({ label, advice }) => `${label}. ${advice}`

/** @type {(stall: Stall) => string | null} */
const explainedStall = (stall) => stall.cause && explained(wordingOf(stall.cause, stall)) + heapRemark(stall)

/**
 * What to say of a cause as a whole, judged by its stalls among `examples`.
 * @param {Cause} cause
 * @param {Stall[]} examples
 */
function wordingsOf (cause, examples) {
  const wordings = examples.filter((stall) => stall.cause === cause).map((stall) => wordingOf(cause, stall))
  if (wordings.includes(FULL_HEAP)) return [FULL_HEAP]
  return wordings.length > 0 ? [...new Set(wordings)] : [CAUSES[cause]]
}

/**
 * The causes that occurred, the most frequent first.
 * @param {Record<Cause, number>} counts
 */
function causesSeen (counts) {
  return /** @type {Cause[]} */ (Object.keys(CAUSES)).filter((cause) => counts[cause] > 0).sort((a, b) => counts[b] - counts[a])
}

module.exports = { CAUSES, explained, explainedStall, wordingsOf, causesSeen }
