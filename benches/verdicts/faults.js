'use strict'

// What both services of the verdict benchmark share. Each runs as a child, until its parent lets go.

const { pbkdf2Sync } = require('node:crypto')

const variant = process.argv[2]
process.on('disconnect', () => process.exit())

/** @type {(n: number) => () => boolean} */
function everyNth (n) {
  let calls = 0
  return () => ++calls % n === 0
}

function blockSynchronously () {
  pbkdf2Sync('password', 'salt', 25_000, 32, 'sha512')
}

module.exports = { variant, everyNth, blockSynchronously }
