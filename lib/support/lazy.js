'use strict'

/** Jest runs each test file in a realm of its own, whose `require` fails once the file ends. The monitor lives on. */
const IS_IN_SANDBOX = !(require('node:path') instanceof Object)

/**
 * Puts off a `require` until the first call. Make that call only from one of the application's own: at exit, or in a
 * request, the process may be out of descriptors, and a deploy may have deleted the package.
 * @template Exports
 * @param {() => Exports} load
 * @returns {() => Exports}
 */
function lazily (load) {
  let loaded = IS_IN_SANDBOX ? load() : undefined
  return () => loaded ??= load()
}

module.exports = { lazily }
