'use strict'

const fs = require('node:fs')

/** The suffix of this platform's binary and of its optional package, as napi-rs names them. */
function platformName () {
  const name = `${process.platform}-${process.arch}`
  if (process.platform !== 'linux') return name
  return `${name}-${fs.readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-') ? 'musl' : 'gnu'}`
}

/** Why loopscope cannot work here whatever binary it has, or null. */
function unsupportedRuntime () {
  if (process.versions.bun || process.versions.deno) {
    return `${process.versions.bun ? 'Bun' : 'Deno'} has no libuv loop to watch. Run the program with Node.js`
  }
  if (process.platform !== 'linux' && process.platform !== 'darwin') {
    return `${process.platform} is not supported. Run the program on Linux or macOS`
  }
  if (require('node:v8').startupSnapshot.isBuildingSnapshot()) {
    return 'a startup snapshot cannot hold a native addon. Load loopscope only in the process that starts from the snapshot'
  }
  return null
}

module.exports = { platformName, unsupportedRuntime }
