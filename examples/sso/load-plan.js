'use strict'

// Decides what load to send: how much, how fast and of which kinds.

const { DEMO_USERS } = require('./demo-users')

const DEFAULT_RATE = 300
const DEFAULT_SECONDS = 5
const MAX_SECONDS = 3600
const MAX_REQUESTS = 10_000_000
const SECONDS_FOR_AMOUNT = 120

/**
 * @typedef {'check' | 'login' | 'smallGroup' | 'largeGroup'} Kind
 * @typedef {'mixed' | 'check-only' | 'login-rush'} Scenario
 *
 * @typedef {object} LoadOptions
 * @property {number} port of the service, on 127.0.0.1
 * @property {Scenario} [scenario] 'mixed' by default
 * @property {number} [seconds] how long to run, 5 by default; with `amount`, when to give up, 120 by default
 * @property {number} [rate] requests a second; by default 300 when mixed, and otherwise saturated
 * @property {number} [amount] send exactly this many requests
 *
 * @typedef {object} Plan
 * @property {number} port
 * @property {Scenario} scenario
 * @property {number} seconds
 * @property {number | null} rate null when saturated
 * @property {number | null} amount null when only time ends the run
 */

/**
 * @param {string} name
 * @param {number} value
 * @param {number} max
 */
function checkCount(name, value, max) {
  if (!Number.isInteger(value) || value < 1 || value > max) {
    throw new RangeError(`${name} must be a whole number from 1 to ${max}; got ${value}`)
  }
  return value
}

/**
 * @param {LoadOptions} options
 * @returns {Plan}
 */
function planLoad({ port, scenario = 'mixed', ...options }) {
  if (!['mixed', 'check-only', 'login-rush'].includes(scenario)) {
    throw new RangeError(`scenario must be mixed, check-only or login-rush; got ${scenario}`)
  }
  const seconds = options.seconds ?? (options.amount === undefined ? DEFAULT_SECONDS : SECONDS_FOR_AMOUNT)
  const rate = options.rate ?? (scenario === 'mixed' ? DEFAULT_RATE : null)
  const amount = options.amount ?? (rate === null ? null : rate * seconds)
  return {
    port: checkCount('port', port, 65_535),
    scenario,
    seconds: checkCount('seconds', seconds, MAX_SECONDS),
    rate: rate === null ? null : checkCount('rate', rate, 100_000),
    amount: amount === null ? null : checkCount('amount', amount, MAX_REQUESTS),
  }
}

/**
 * A fixed pattern, not a random one, so that two runs do the same work.
 * @param {Scenario} scenario
 * @param {number} index
 * @returns {Kind}
 */
function kindAt(scenario, index) {
  if (scenario === 'login-rush') return index % 2 === 0 ? 'login' : 'check'
  if (index % 100 === 50) return 'largeGroup'
  if (index % 25 === 7) return 'login'
  if (index % 25 === 19) return 'smallGroup'
  return 'check'
}

/**
 * @param {string} token
 * @returns {Record<Kind, import('autocannon').Request>}
 */
function requestsByKind(token) {
  const headers = { authorization: `Bearer ${token}` }
  return {
    check: { method: 'GET', path: '/check', headers },
    login: {
      method: 'POST',
      path: '/login',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(DEMO_USERS[0]),
    },
    smallGroup: { method: 'GET', path: '/groups?name=team-0-0', headers },
    largeGroup: { method: 'GET', path: '/groups?name=everyone', headers },
  }
}

module.exports = { MAX_REQUESTS, planLoad, kindAt, requestsByKind }
