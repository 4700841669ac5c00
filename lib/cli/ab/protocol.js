'use strict'

// ab sends a side's thread one letter, and the thread answers with its state as a line of JSON.

/**
 * @typedef {object} ThreadState
 * @property {number} pid
 * @property {boolean} isClusterWorker
 * @property {number[]} ports
 * @property {number} connections accepted so far
 * @property {number} unansweredMs see unanswered.js
 * @property {boolean} isFinished its recording is complete
 */

const SOCKET_VARIABLE = 'LOOPSCOPE_AB_SOCKET'
const PING = 'p'
/** Ends the recording, so that it has the last of the load and none of the shutdown. */
const FINISH = 'f'

module.exports = { SOCKET_VARIABLE, PING, FINISH }
