'use strict'

// From here on, this thread gets the binary with test hooks when it asks for the agent.

const path = require('node:path')
const { HOOKS_BINARY, NEEDS_HOOKS } = require('./hooks')

if (NEEDS_HOOKS.skip) throw new Error(NEEDS_HOOKS.skip)
const { dlopen } = process
process.dlopen = (module, file, ...flags) => dlopen(module, path.basename(file).startsWith('loopscope.') ? HOOKS_BINARY : file, ...flags)
