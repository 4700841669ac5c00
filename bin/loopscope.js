#!/usr/bin/env node
'use strict'

// Node's own code for a crash is 1, which `compare` gives to a regression.
process.exitCode = 2
process.on('uncaughtException', (error) => {
  console.error('loopscope: internal error:', error)
  process.exit(2)
})

require('../lib/cli/main').main(process.argv.slice(2)).then((code) => { process.exitCode = code })
