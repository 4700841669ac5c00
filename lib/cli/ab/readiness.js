'use strict'

// Tells when a side can take the load. Each check gives what it is still waiting for, or null.

const { once } = require('node:events')

const ANSWER_TIMEOUT_MS = 2000
/** Each request for the URL is in the recording, so they are few. */
const ASK_INTERVAL_MS = 250
const WORKERS_TIMEOUT_MS = 3000

/** @typedef {() => string | null | Promise<string | null>} Check */

/** @type {(url: string) => Promise<number | string>} the status, or why there was none */
async function statusOf (url) {
  const client = url.startsWith('https:') ? require('node:https') : require('node:http')
  // Node 18 would try only the first address of "localhost".
  const options = { agent: false, autoSelectFamily: true, signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS) }
  try {
    const [response] = await once(client.get(url, options).on('error', () => {}), 'response')
    return response.on('error', () => {}).resume().statusCode
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error)
    return code === 'ABORT_ERR' ? 'no answer' : code ?? message
  }
}

/** @param {number | string} status */
const isSuccess = (status) => typeof status === 'number' && status < 400

/**
 * A server left over from earlier would pass for both sides.
 * @param {string} url
 */
async function refuseIfAnswering (url) {
  if (isSuccess(await statusOf(url))) throw new Error(`${url} answers although no side is running; stop what serves it`)
}

/** @type {(url: string) => Check} */
function urlCheck (url) {
  let askedAt = -Infinity
  /** @type {number | string} */
  let status
  return async () => {
    if (performance.now() - askedAt >= ASK_INTERVAL_MS) {
      askedAt = performance.now()
      status = await statusOf(url)
    }
    return isSuccess(status) ? null : `${url} gives ${status}`
  }
}

/** @type {(threads: import('./threads').Threads) => Check} */
function portCheck (threads) {
  let listeningSince = Infinity
  return () => {
    if (threads.all().length === 0) return 'it has no Node process that inherited NODE_OPTIONS'
    if (threads.ports().length === 0) {
      listeningSince = Infinity
      return 'no watched process listens on a port'
    }
    // A port must be seen twice, since a search for a free one listens for a moment.
    const isFirstSight = listeningSince === Infinity
    if (isFirstSight) listeningSince = performance.now()
    // The first worker of a cluster would get every connection. But some workers never listen.
    const awaitsWorker = threads.all().some(({ isClusterWorker, ports }) => isClusterWorker && ports.length === 0) &&
      performance.now() - listeningSince < WORKERS_TIMEOUT_MS
    return isFirstSight || awaitsWorker ? 'it has only begun to listen' : null
  }
}

module.exports = { refuseIfAnswering, urlCheck, portCheck }
