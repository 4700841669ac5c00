'use strict'

const child = require('../support/child')

const files = { 'client.js': `module.exports = require(${JSON.stringify(require.resolve('./client'))})` }
const withClient = (settings) => ({ ...settings, files: { ...files, ...settings?.files } })

/** As in support/child.js, with `require('./client')` at hand. */
const run = (main, settings) => child.run(main, withClient(settings))
const launch = (main, settings) => child.launch(main, withClient(settings))

module.exports = { run, launch }
