'use strict'

// The traces that are running. They share one set of hooks, which is on only while there is one.

const { startFollowing, stopFollowing } = require('./context')
const { releaseThenables } = require('./thenables')

/** @typedef {import('./types').Flow} Flow */

/** @type {Set<Flow>} */
const running = new Set()

/** @param {Flow} flow */
function openFlow (flow) {
  if (running.size === 0) startFollowing()
  running.add(flow)
}

/** @param {Flow} flow */
function closeFlow (flow) {
  flow.onResults = () => {}
  if (!running.delete(flow) || running.size > 0) return
  stopFollowing()
  releaseThenables()
}

/** @param {import('./types').Context} context */
function flowsOf (context) {
  return context.flows.filter((flow) => running.has(flow))
}

function allFlows () {
  return [...running]
}

module.exports = { openFlow, closeFlow, flowsOf, allFlows }
