'use strict'

// This thread's one monitor. Jest evaluates a module again for each test file, and a dependency
// tree can hold two copies of the package, so the first copy answers the later ones on a channel.

const diagnosticsChannel = require('node:diagnostics_channel')
const { createMonitor } = require('./life-cycle')

/** @typedef {ReturnType<typeof createMonitor>} Monitor */

const discovery = diagnosticsChannel.channel('loopscope:monitor')

/** @returns {Monitor} */
function findOrCreate () {
  /** @type {{ realm: object, monitor?: Monitor }} */
  const query = { realm: globalThis }
  discovery.publish(query)
  if (query.monitor) return query.monitor

  const monitor = createMonitor()
  const realms = new WeakSet([query.realm])
  diagnosticsChannel.subscribe(discovery.name, (message) => {
    const later = /** @type {typeof query} */ (message)
    later.monitor = monitor
    // A new realm is a new test file, for which loading starts the monitor even if the last file stopped it.
    if (!realms.has(later.realm)) monitor.start()
    realms.add(later.realm)
  })
  return monitor
}

module.exports = findOrCreate()
