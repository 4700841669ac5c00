'use strict'

// What the binary is told about each request. The numbers go through shared memory, which is laid out as in
// src/exchange/mailbox.rs, since an argument costs more to read than all that is done with it.

const COUNT = 1
const RESULT = 2
const FIRST = 3
const SECOND = 4
const THIRD = 5
const FOURTH = 6

/** @typedef {ReturnType<typeof createCalls>} Calls */

/** @param {import('../native').Native} native */
function createCalls (native) {
  const memory = native.shareMailbox()
  const [mailbox, wanted] = [new Float64Array(memory), new Uint32Array(memory)]
  const { now, enterRequest, beginRequest, beginJob, routeRequest, answerRequest, endRequest } = native

  return {
    count () {
      mailbox[COUNT]++
    },

    /** @type {(token: number) => boolean} the side thread may want its description */
    isWanted: (token) => (wanted[token >> 5 & 1] >>> token & 1) === 1,

    /** The clock of `beginJob`, in nanoseconds. */
    now () {
      now()
      return mailbox[RESULT]
    },

    /**
     * Says whose the code from here on is: for the rest of this task, and before Node 24 across its awaits too.
     * Gives whether the token must be taken out again before microtasks run.
     * @param {number} token 0 is nobody's
     */
    enter (token) {
      mailbox[FIRST] = token
      mailbox[RESULT] = 0
      enterRequest()
      return mailbox[RESULT] !== 0
    },

    /**
     * Lists a request as open, in a free slot, and does as `enter`.
     * @type {(slot: number, token: number, isFollowedByCall: boolean) => boolean}
     */
    begin (slot, token, isFollowedByCall) {
      mailbox[FIRST] = slot
      mailbox[SECOND] = token
      mailbox[THIRD] = isFollowedByCall ? 1 : 0
      mailbox[RESULT] = 0
      beginRequest()
      return mailbox[RESULT] !== 0
    },

    /** @type {(slot: number, token: number, route: number, beganAt: number) => void} `beganAt` is 0 for now */
    beginJob (slot, token, route, beganAt) {
      mailbox[FIRST] = slot
      mailbox[SECOND] = token
      mailbox[THIRD] = route
      mailbox[FOURTH] = beganAt
      beginJob()
    },

    /** @type {(slot: number, route: number) => void} */
    route (slot, route) {
      mailbox[FIRST] = slot
      mailbox[SECOND] = route
      routeRequest()
    },

    /**
     * Its response gets a status. Gives whether that is in a long task, so that it is to be described.
     * @param {number} slot
     */
    answer (slot) {
      mailbox[FIRST] = slot
      mailbox[RESULT] = 0
      answerRequest()
      return mailbox[RESULT] !== 0
    },

    /**
     * Gives the duration if it may be a span's slowest, and otherwise -1. See outcomes.js for the outcome.
     * @type {(slot: number, route: number, outcome: number) => number}
     */
    end (slot, route, outcome) {
      mailbox[FIRST] = slot
      mailbox[SECOND] = route
      mailbox[THIRD] = outcome
      mailbox[RESULT] = -1
      endRequest()
      return mailbox[RESULT]
    },
  }
}

module.exports = { createCalls }
