'use strict'

// profile() and dump(): another thread builds each, and the loop only asks whether it is done.

const { fields, invalid, windowMs } = require('../config/checks')
const { warn } = require('../support/guard')
const { realTurns } = require('../support/turns')
const { hostName } = require('./settings')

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
    const built = native.takeBuilt(building)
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
 * @returns {Pick<typeof import('../../index'), 'profile' | 'dump'>}
 */
function createBuilders (native, figures, { updateStatus, reason }) {
  /** One is built at a time, however many are asked for. @type {Promise<unknown>} */
  let latest = Promise.resolve()
  let hasWarned = false

  /** @param {{ windowMs?: number, format?: ProfileFormat }} options */
  async function buildProfile ({ windowMs, format = 'pprof' }) {
    if (!native) return Buffer.alloc(0)
    await figures.settle(false)
    updateStatus()
    const building = native.beginProfile(format, windowMs)
    if (building) return whenBuilt(native, building)
    if (!hasWarned) warn(`loopscope: profile() gives no bytes, since the sampler is off. ${reason() ?? "It needs detail: 'full', on Linux."}`)
    hasWarned = true
    return Buffer.alloc(0)
  }

  /** @param {{ windowMs?: number }} options */
  async function buildDump ({ windowMs }) {
    if (!native) return Buffer.alloc(0)
    await figures.settle(false)
    updateStatus()
    return whenBuilt(native, native.beginDump(hostName(), windowMs))
  }

  /** @type {<Options>(build: (options: Options) => Promise<Buffer>, options: Options) => Promise<Buffer>} */
  function inTurn (build, options) {
    const built = latest.then(() => build(options))
    // Holds neither the failure nor the bytes.
    latest = built.then(() => {}, () => {})
    return built
  }

  return {
    profile: async (options = {}) => inTurn(buildProfile, fields(options, 'options', { windowMs, format }, '')),
    dump: async (options = {}) => inTurn(buildDump, fields(options, 'options', { windowMs }, '')),
  }
}

module.exports = { createBuilders, format }
