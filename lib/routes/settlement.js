'use strict'

// Learns when a job's result settles, without the application being able to tell.

const { types } = require('node:util')
const { TESTED_MAJORS } = require('../config/features')
const { isPlainPromise } = require('../support/plain-promise')

const PENDING = 0
const REJECTED = 2
const MAY_ASK_V8 = TESTED_MAJORS.includes(parseInt(process.versions.node))

/**
 * Gives false for a promise whose end cannot be seen: a subclass's `then` may start work, and its own state need not be
 * that of its work. Only the promise holds `onSettled`, so one that never settles leaks nothing.
 * @param {import('../native').Native} native
 * @param {unknown} result
 * @param {(failed: boolean) => void} onSettled must neither throw nor give a promise
 */
function whenSettled (native, result, onSettled) {
  if (!types.isPromise(result)) {
    onSettled(false)
    return true
  }
  const state = MAY_ASK_V8 && isPlainPromise(result) ? native.watchPromise(result, () => onSettled(false), () => onSettled(true)) : null
  if (state !== null && state !== PENDING) onSettled(state === REJECTED)
  return state !== null
}

module.exports = { whenSettled }
