'use strict'

// `loopscope run` has Node load this into every process and thread of the program, with LOOPSCOPE_RECORD set.

require('../../index').start({ recordIntervalMs: 1000 })
