'use strict'

// Learns when a job's result settles, without the application being able to tell.

const { TESTED_MAJORS } = require('../config/features')
const { isPlainPromise } = require('../monitor/plain-promise')

const PENDING = 0
const REJECTED = 2
const MAY_ASK_V8 = TESTED_MAJORS.includes(parseInt(process.versions.node))

/**
 * Anything but a plain promise counts as settled: its `then` may start work, as a query builder's does, and a subclass's
 * own state need not be that of its work. Only the promise holds `onSettled`, so one that never settles leaks nothing.
 * @param {import('../native').Native} native
 * @param {unknown} result
 * @param {(failed: boolean) => void} onSettled must neither throw nor give a promise
 */
function whenSettled (native, result, onSettled) {
  if (!isPlainPromise(result)) return onSettled(false)
  const state = MAY_ASK_V8 ? native.watchPromise(result, () => onSettled(false), () => onSettled(true)) : null
  if (state !== PENDING) onSettled(state === REJECTED)
}

module.exports = { whenSettled }
