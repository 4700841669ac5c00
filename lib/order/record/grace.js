'use strict'

// Goes on watching after the work has finished. What a flow leaves running, and what that goes on to call, is
// where a missing await or a pool that ignores an error shows.

const { createHook } = require('node:async_hooks')
// Taken now, before a test fakes them.
const { clearTimeout, setImmediate, setTimeout } = require('node:timers')

/** @type {(onExpiry: () => void, ms: number) => NodeJS.Timeout | null} null if timers were fake already */
function realTimeout (onExpiry, ms) {
  let isReal = false
  const hook = createHook({ init: (_, type) => { isReal ||= type === 'Timeout' } }).enable()
  const timer = setTimeout(onExpiry, ms)
  hook.disable()
  if (!isReal) clearTimeout(timer)
  return isReal ? timer : null
}

/** @param {import('./types').LiveCall} call */
function isRunning ({ ended, returned, awaited, takesCallback }) {
  return !ended && (returned !== 'thenable' || awaited || takesCallback)
}

/** @type {(flow: import('./types').Flow, graceMs: number) => Promise<void>} */
async function waitForStragglers (flow, graceMs) {
  let expired = false
  const timer = graceMs > 0 && realTimeout(() => {
    expired = true
    flow.onCallEnded()
  }, graceMs)
  if (!timer) return
  while (!expired) {
    const known = flow.calls.length
    await new Promise((resolve) => setImmediate(resolve))
    if (expired) break
    if (flow.calls.some(isRunning)) await new Promise((resolve) => { flow.onCallEnded = () => resolve(null) })
    else if (flow.calls.length === known) break
  }
  clearTimeout(timer)
}

module.exports = { waitForStragglers, isRunning }
