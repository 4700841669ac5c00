'use strict'

// Preloaded into a process whose memory is watched, so that garbage does not pass for growth.

setInterval(() => globalThis.gc?.(), 10_000).unref()
