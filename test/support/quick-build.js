'use strict'

const path = require('node:path')

/** Cargo's variables for a build that need not run fast. In the release's folder, each library would replace the other. */
const QUICK_BUILD = {
  CARGO_TARGET_DIR: path.resolve(__dirname, '../../target/quick'),
  CARGO_PROFILE_RELEASE_OPT_LEVEL: '0',
  CARGO_PROFILE_RELEASE_LTO: 'off',
  CARGO_PROFILE_RELEASE_CODEGEN_UNITS: '16',
}

module.exports = { QUICK_BUILD }
