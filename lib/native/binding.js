'use strict'

const fs = require('node:fs')
const { createRequire } = require('node:module')
const path = require('node:path')
const { platformName, unsupportedRuntime } = require('./platform')

const REMEDY = 'Reinstall loopscope with its optional dependencies, or build it with `npm run build` (needs Rust). ' +
  'In a bundler, mark loopscope as external'

/** @param {'loopscope' | 'loopscope-analysis'} binary */
function findBinary (binary) {
  const name = `${binary}.${platformName()}.node`
  const built = path.join(__dirname, '..', '..', name)
  if (fs.existsSync(built)) return built
  try {
    return createRequire(__filename).resolve(`loopscope-${platformName()}/${name}`)
  } catch {
    throw new Error(`${name} was not found`)
  }
}

/**
 * The dynamic loader kills the process with SIGBUS on an ELF file that was cut short.
 * @param {string} file
 */
function refuseTruncated (file) {
  const header = Buffer.alloc(64)
  const descriptor = fs.openSync(file, 'r')
  try {
    fs.readSync(descriptor, header)
    const sectionTableEnd = Number(header.readBigUInt64LE(40)) + header.readUInt16LE(58) * header.readUInt16LE(60)
    if (header.toString('latin1', 1, 4) === 'ELF' && fs.fstatSync(descriptor).size < sectionTableEnd) {
      throw new Error(`${file} is cut short`)
    }
  } finally {
    fs.closeSync(descriptor)
  }
}

/**
 * Loads a binary, or throws an error that says why not and what to do.
 * @param {Parameters<typeof findBinary>[0]} binary
 * @returns {any}
 */
function load (binary) {
  const runtime = unsupportedRuntime()
  if (runtime) throw new Error(runtime)
  try {
    const file = findBinary(binary)
    refuseTruncated(file)
    // Not `require`, which a bundler would try to follow.
    const addon = { exports: {} }
    process.dlopen(addon, file)
    return addon.exports
  } catch (cause) {
    throw new Error(`its binary could not be loaded (${/** @type {Error} */ (cause).message}). ${REMEDY}`, { cause })
  }
}

/** @type {() => import('./index').Native} */
const loadAgent = () => load('loopscope')

/** @type {() => import('./analysis').Analyser} */
const loadAnalyser = () => load('loopscope-analysis')

module.exports = { findBinary, loadAgent, loadAnalyser }
