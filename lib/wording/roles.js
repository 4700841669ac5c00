'use strict'

// Threads that serve requests and threads that do not, worded once for the terminal and the page.

const { counted, duration, percent } = require('./format')

/** @typedef {import('../native/analysis').Threads} Threads */

/** @type {(serving: Threads) => string} */
const servingText = ({ runs }) => `the ${runs === 1 ? 'thread' : counted(runs, 'thread')} that served requests`

/** @type {(others: Threads) => string} */
const othersText = ({ runs, figures: { utilization, lag } }) => `${counted(runs, 'thread')} with no requests: ` +
  `${percent(utilization)} busy, lag p99 ${duration(lag.p99Ms)}, longest block ${duration(lag.maxMs)}`

/** @type {(role: import('../native/analysis').Role) => string} */
const roleText = ({ isWorker, script, servesRequests }) =>
  `${isWorker ? 'worker' : 'main'} threads${script === null ? '' : ` of ${script}`} ${servesRequests ? 'with' : 'without'} requests`

module.exports = { roleText, servingText, othersText }
