'use strict'

const { generateKeyPairSync } = require('node:crypto')
// jose 5 is the last major that Node 18 can require().
const { SignJWT, jwtVerify } = require('jose')
const { Refusal } = require('./protocol')

const ISSUER = 'sso-example'
const ALGORITHM = 'EdDSA'
const LIFETIME_SECONDS = 2 * 60 * 60

// A new key for each process keeps secrets out of the repository.
const { privateKey, publicKey } = generateKeyPairSync('ed25519')

/** @param {string} username */
async function issueToken(username) {
  const token = await new SignJWT({})
    .setProtectedHeader({ alg: ALGORITHM })
    .setIssuer(ISSUER)
    .setSubject(username)
    .setExpirationTime(`${LIFETIME_SECONDS}s`)
    .sign(privateKey)
  return { token, expiresIn: LIFETIME_SECONDS }
}

/** @param {string | undefined} authorization the request's header */
async function verifyToken(authorization) {
  const token = /^Bearer (\S+)$/i.exec(authorization ?? '')?.[1]
  if (!token) throw new Refusal(401, 'missing_token')
  try {
    const { payload } = await jwtVerify(token, publicKey, { issuer: ISSUER, algorithms: [ALGORITHM] })
    return { username: payload.sub }
  } catch {
    throw new Refusal(401, 'invalid_token')
  }
}

module.exports = { issueToken, verifyToken }
