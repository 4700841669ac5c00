'use strict'

// What the command-line scripts have in common.

/**
 * @param {string} flag
 * @param {string} text
 */
function positiveNumber(flag, text) {
  const value = Number(text)
  if (!(value > 0 && Number.isFinite(value))) throw new RangeError(`--${flag} must be a positive number; got ${text}`)
  return value
}

/** @type {typeof positiveNumber} */
function positiveInteger(flag, text) {
  const value = positiveNumber(flag, text)
  if (!Number.isInteger(value)) throw new RangeError(`--${flag} must be a whole number; got ${text}`)
  return value
}

/** @param {() => Promise<void>} main */
async function runScript(main) {
  try {
    if (process.platform !== 'linux') throw new Error('The benchmarks read /proc, so they need Linux.')
    await main()
  } catch (error) {
    console.error(/** @type {Error} */ (error).message)
    process.exitCode = 2
  }
}

module.exports = { positiveNumber, positiveInteger, runScript }
