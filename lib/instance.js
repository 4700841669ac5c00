'use strict'

// This thread's one monitor. Jest evaluates a module again for each test file, and a dependency
// tree can hold two copies of the package, so the first copy answers the later ones on a channel.

const diagnosticsChannel = require('node:diagnostics_channel')
const { createMonitor } = require('./monitor')

/** @typedef {ReturnType<typeof createMonitor>} Monitor */

const discovery = diagnosticsChannel.channel('loopscope:monitor')

/** @returns {Monitor} */
function findOrCreate () {
  /** @type {{ monitor?: Monitor }} */
  const query = {}
  discovery.publish(query)
  if (query.monitor) return query.monitor

  const monitor = createMonitor()
  diagnosticsChannel.subscribe(discovery.name, (later) => { /** @type {typeof query} */ (later).monitor = monitor })
  return monitor
}

module.exports = findOrCreate()
