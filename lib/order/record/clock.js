'use strict'

// Logical time. A trace holds no real time, so that it is the same on every machine.

let step = 0
let turn = 0

/** @returns {import('../../../order').Moment} */
function nextMoment () {
  return { step: ++step, turn }
}

function nextTurn () {
  turn++
}

module.exports = { nextMoment, nextTurn }
