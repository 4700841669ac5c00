'use strict'

// The page's script: our modules as they are, so that the browser words a selection as Node words the whole.

const fs = require('node:fs')
const path = require('node:path')

const RELATIVE_REQUIRE = /\brequire\('(\.[^']*)'\)/g

/**
 * A browser hashes inline text after turning its line ends into LF.
 * @param {string} file
 */
function read (file) {
  return fs.readFileSync(file, 'utf8').replaceAll('\r\n', '\n')
}

/**
 * The modules may require only each other.
 * @param {string} entry
 */
function bundle (entry) {
  const files = [entry]
  const modules = []
  for (const file of files) {
    const source = read(file).replace(RELATIVE_REQUIRE, (_, name) => {
      const required = require.resolve(path.resolve(path.dirname(file), name))
      return `require(${files.includes(required) ? files.indexOf(required) : files.push(required) - 1})`
    })
    modules.push(`(module) => {\n${source}}`)
  }
  return `const modules = [${modules.join(',\n')}]
const loaded = []
function require (index) {
  if (!loaded[index]) modules[index](loaded[index] = {})
  return loaded[index].exports
}
require(0)`
}

module.exports = { read, bundle }
