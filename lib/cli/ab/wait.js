'use strict'

const { setTimeout: sleep } = require('node:timers/promises')

const POLL_MS = 50

/**
 * @param {() => unknown} condition which may be async
 * @param {{ timeoutMs?: number, signal?: AbortSignal }} [limits]
 * @returns {Promise<boolean>} whether it came true in time
 */
async function waitUntil (condition, { timeoutMs = Infinity, signal } = {}) {
  const deadline = performance.now() + timeoutMs
  while (!await condition()) {
    if (performance.now() >= deadline) return false
    await sleep(POLL_MS, undefined, { signal })
  }
  return true
}

module.exports = { waitUntil }
