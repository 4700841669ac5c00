'use strict'

/**
 * `start('loop')` leaves its GC watcher off, and `start()` has both. `stats()` gives nanoseconds, and resets them.
 * @type {{ start(watcher?: 'loop'): void, stop(): void, stats(): { eventLoop: { max: number } } }}
 */
// @ts-expect-error The package has no types.
const datadog = require('@datadog/native-metrics')

module.exports = { datadog }
