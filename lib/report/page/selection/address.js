'use strict'

// A selection as the fragment of the page's address, so that it can be reloaded, sent on and gone back to.

/**
 * @typedef {import('../view').Selection} Selection
 * @typedef {import('../../../native/detail').Thread} Thread
 */

/**
 * A thread goes by its run, which is the same in every page that is made of it.
 * @param {Selection} selection
 * @param {Thread[]} threads
 */
function fragmentOf ({ range, thread }, threads) {
  const times = Object.entries(range ?? {}).map(([name, epochMs]) => `${name}=${new Date(epochMs).toJSON()}`)
  return [...times, ...thread === null ? [] : [`run=${encodeURIComponent(threads[thread].run)}`]].join('&')
}

/**
 * Null if it names a range or a thread that there cannot be.
 * @param {string} fragment
 * @param {Thread[]} threads
 * @returns {Selection | null}
 */
function selectionIn (fragment, threads) {
  const fields = new URLSearchParams(fragment)
  const [from, to] = ['from', 'to'].map((name) => /Z$/.test(fields.get(name) ?? '') ? Date.parse(String(fields.get(name))) : NaN)
  const range = fields.has('from') || fields.has('to') ? { from, to } : null
  const thread = fields.has('run') ? threads.findIndex(({ run }) => run === fields.get('run')) : null
  return thread === -1 || (range && !(from < to)) ? null : { range, thread }
}

module.exports = { fragmentOf, selectionIn }
