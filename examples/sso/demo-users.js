'use strict'

/** @type {import('./protocol').Credentials[]} */
const DEMO_USERS = [
  { username: 'ada', password: 'demo-password-ada' },
  { username: 'grace', password: 'demo-password-grace' },
]

module.exports = { DEMO_USERS }
