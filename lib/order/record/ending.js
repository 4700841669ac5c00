'use strict'

const { nextMoment } = require('./clock')

/**
 * @param {import('./types').LiveCall} call
 * @param {import('../../../order').End['by']} by
 * @param {boolean} failed
 */
function endCall (call, by, failed) {
  call.ended = { ...nextMoment(), by, sync: call.returned === 'not yet', failed }
  for (const flow of call.flows) flow.onCallEnded()
}

/**
 * Called before the flow gets them, so that none of their calls is missed.
 * @type {(call: import('./types').LiveCall, results: unknown[]) => void}
 */
function noteResults (call, results) {
  for (const flow of call.flows) flow.onResults(call, results)
}

module.exports = { endCall, noteResults }
