'use strict'

// V8 tells only the limit of the whole heap. A process dies at that of the old generation, which can be a third of it.

const { resourceLimits } = require('node:worker_threads')

const MB = 2 ** 20
/** Two halves, and as much again for large objects. */
const SEMI_SPACES = 3
/** About so, where only the whole heap's size is given. */
const SEMI_SPACES_IN_HEAP = 128

/**
 * The last one counts, and 0 is V8's default.
 * @param {string} name
 */
function flagBytes (name) {
  const flags = [...(process.env.NODE_OPTIONS ?? '').replaceAll('"', '').split(' '), ...process.execArgv].map((flag) => flag.replaceAll('_', '-'))
  const megabytes = flags.flatMap((flag) => new RegExp(`^--?${name}=(\\d{1,9})$`).exec(flag)?.[1] ?? []).at(-1)
  return Number(megabytes) * MB || null
}

/** Null is left to V8's defaults. They are read once, since a program may change NODE_OPTIONS for its children. */
const GENERATIONS = {
  oldGenerationBytes: flagBytes('max-old-space-size'),
  youngGenerationBytes: SEMI_SPACES * (flagBytes('max-semi-space-size') ?? (flagBytes('max-heap-size') ?? 0) / SEMI_SPACES_IN_HEAP) || Math.round((resourceLimits?.maxYoungGenerationSizeMb ?? 0) * MB) || null,
}

module.exports = { GENERATIONS }
