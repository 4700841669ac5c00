'use strict'

// Refuses a binary that would harm its host, or fail to load on a system that we support.

const { execFileSync } = require('node:child_process')
const { GLIBC } = require('./platforms')

/** @type {(program: string, ...args: string[]) => string[]} */
const linesOf = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' }).split('\n').filter(Boolean)

/** @param {string} symbol Such as `memcpy@GLIBC_2.14`. */
function isTooNew (symbol) {
  const version = symbol.split('@GLIBC_')[1]
  return version !== undefined && version.localeCompare(GLIBC, 'en', { numeric: true }) > 0
}

/**
 * @param {string} file
 * @param {string} platform
 * @param {{ usesLibuv?: boolean }} [options]
 */
function checkBinary (file, platform, { usesLibuv = true } = {}) {
  /** @type {(fault: string, names: string[]) => void} */
  function refuse (fault, names) {
    if (names.length > 0) throw new Error(`${file} ${fault}: ${names.join(', ')}`)
  }

  const symbols = linesOf('nm', '-P', platform.startsWith('linux') ? '-D' : '-g', file).map((line) => line.split(' '))
  /** @param {RegExp} type nm's letter: U is required from elsewhere, w and v are optional. */
  const named = (type) => symbols.filter(([, letter]) => type.test(letter)).map(([name]) => name)

  // A second libuv must never operate on Node's loop.
  refuse('defines libuv symbols', named(/[^Uwv]/).filter((name) => /^_?uv_/.test(name)))
  if (usesLibuv && !named(/U/).some((name) => /^_?uv_/.test(name))) throw new Error(`${file} does not use Node's libuv`)

  if (!platform.endsWith('-gnu')) return
  refuse(`needs a glibc newer than ${GLIBC}`, named(/./).filter(isTooNew))
  // The linker leaves a function that this glibc lacks without a version, as it does Node's own.
  refuse(`needs what neither Node nor glibc ${GLIBC} has`, named(/U/).filter((name) => !/^(uv|napi)_|@/.test(name)))
}

module.exports = { checkBinary }
