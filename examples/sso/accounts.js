'use strict'

const { randomBytes, scrypt, scryptSync, timingSafeEqual } = require('node:crypto')
const { Refusal } = require('./protocol')
const { DEMO_USERS } = require('./demo-users')

// The default is far too cheap for real passwords, which want 17 or more. It lets the service and its load
// share two cores.
const LOG_COST = Number(process.env.SCRYPT_LOG_COST ?? 10)
if (!Number.isInteger(LOG_COST) || LOG_COST < 1 || LOG_COST > 17) {
  throw new RangeError(`SCRYPT_LOG_COST must be a whole number from 1 to 17; got ${process.env.SCRYPT_LOG_COST}`)
}
const COST = { N: 2 ** LOG_COST, maxmem: 2 ** 28 }
const HASH_BYTES = 32

/** @param {string} password */
function enrol(password) {
  const salt = randomBytes(16)
  return { salt, hash: scryptSync(password, salt, HASH_BYTES, COST) }
}

const accounts = new Map(DEMO_USERS.map(({ username, password }) => [username, enrol(password)]))

// Unknown names are hashed too, so that timing does not tell which accounts exist.
const decoy = enrol(randomBytes(32).toString('hex'))

/**
 * @param {import('./protocol').Credentials} credentials
 * @param {import('./protocol').Callback<string>} callback gets the username
 */
function authenticate({ username, password }, callback) {
  const account = accounts.get(username) ?? decoy
  scrypt(password, account.salt, HASH_BYTES, COST, (error, hash) => {
    if (error) return callback(error)
    if (!timingSafeEqual(hash, account.hash) || account === decoy) {
      return callback(new Refusal(401, 'invalid_credentials'))
    }
    callback(null, username)
  })
}

module.exports = { authenticate }
