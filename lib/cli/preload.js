'use strict'

// `loopscope run` has Node load this into every process and thread of the program, with LOOPSCOPE_RECORD set.

/** Under `npm start`, npm's own loop is not the service's. */
const PACKAGE_MANAGER = /[\\/](npm|npx|yarn|yarnpkg|pnpm|pnpx|corepack)(-cli|-\d[\w.-]*)?(\.[cm]?js)?$/

if (!PACKAGE_MANAGER.test(process.argv[1] ?? '')) require('../../index').start({ recordIntervalMs: 1000 })
