'use strict'

// profile(): another thread builds it, and the loop only asks whether it is done.

const { fields, invalid, windowMs } = require('../config/checks')
const { warn } = require('../support/guard')
const { realTurns } = require('../support/turns')

/** @typedef {import('../../index').ProfileFormat} ProfileFormat */

/** @type {ProfileFormat[]} */
const FORMATS = ['pprof', 'cpuprofile', 'folded']

/** @type {(value: unknown, name: string) => ProfileFormat} */
function format (value, name) {
  const known = FORMATS.find((each) => each === value)
  if (!known) throw invalid(typeof value === 'string' ? RangeError : TypeError, name, "'pprof', 'cpuprofile' or 'folded'", value)
  return known
}

/**
 * @param {import('../native').Native} native
 * @param {import('../native').Building} building
 */
async function whenBuilt (native, building) {
  const { afterPause } = realTurns()
  for (;;) {
    const built = native.takeProfile(building)
    if (built) return built
    await new Promise((resolve) => afterPause(() => resolve(null)))
  }
}

/**
 * Without samples the answer is no bytes: a rejection could end a host whose monitoring was just switched off,
 * and a profile with nothing in it would pass for an idle loop.
 * @param {import('../native').Native | null} native
 * @param {import('../native/figures').Source} figures
 * @param {{ updateStatus(): void, reason(): string | null }} monitor `reason` is why the status is degraded, if it is
 * @returns {typeof import('../../index').profile}
 */
function createProfiles (native, figures, { updateStatus, reason }) {
  /** One is built at a time, however many are asked for. @type {Promise<unknown>} */
  let latest = Promise.resolve()
  let hasWarned = false

  /** @param {{ windowMs?: number, format?: ProfileFormat }} options */
  async function build ({ windowMs, format = 'pprof' }) {
    if (!native) return Buffer.alloc(0)
    await figures.settle(false)
    updateStatus()
    const building = native.beginProfile(format, windowMs)
    if (building) return whenBuilt(native, building)
    if (!hasWarned) warn(`loopscope: profile() gives no bytes, since the sampler is off. ${reason() ?? "It needs detail: 'full', on Linux x64."}`)
    hasWarned = true
    return Buffer.alloc(0)
  }

  return async (options = {}) => {
    const checked = fields(options, 'options', { windowMs, format }, '')
    const built = latest.then(() => build(checked))
    // Holds neither the failure nor the bytes.
    latest = built.then(() => {}, () => {})
    return built
  }
}

module.exports = { createProfiles }
