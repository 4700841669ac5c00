'use strict'

// Gathers what one scrape shows: this thread, and the worker pools that report to it.

const { internal } = require('../../monitor/instance')
const { createRead } = require('../reading')
const { BUCKETS } = require('./buckets')
const { withLegalNames } = require('./labels')
const { readPools } = require('./workers')

/** @typedef {{ labels: import('./labels').Labels, reading: import('../reading').Reading }} Source */

const read = createRead(BUCKETS)

let given = {}
/** @type {Source['labels']} */
let labels = {}

/** @returns {Source[]} */
function scrape () {
  // The same object while nothing changes, because prom-client caches the text of labels by identity.
  if (given !== internal.labels()) labels = withLegalNames(internal.labels())
  given = internal.labels()
  const workers = readPools().map(({ name, reading }) => ({ labels: { ...labels, thread: name }, reading }))
  return [{ labels, reading: read().reading }, ...workers]
}

module.exports = { scrape }
