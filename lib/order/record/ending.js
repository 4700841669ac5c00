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

module.exports = { endCall }
