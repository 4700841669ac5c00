'use strict'

// The environment that the application is meant to have. In cluster mode PM2 preloads modules first, and only
// then unpacks an app's `env` and `cwd` from the JSON in `pm2_env`.

/** @returns {Record<string, unknown> | null} */
function pendingFromPm2 () {
  try {
    return JSON.parse(process.env.pm2_env ?? 'null')
  } catch {
    return null
  }
}

const pending = pendingFromPm2()

/** @param {string} name */
function variable (name) {
  const value = pending?.[name]
  return value === undefined ? process.env[name] : String(value)
}

/** The directory that PM2 is about to change to, if it is. */
const pendingDirectory = typeof pending?.pm_cwd === 'string' ? pending.pm_cwd : null

module.exports = { variable, pendingDirectory }
