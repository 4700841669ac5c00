'use strict'

const { executionAsyncResource } = require('node:async_hooks')

/** @type {object[]} */
const kept = []

/**
 * A full collection that finds no tick alive leaves every later `process.nextTick` six times slower, and our start-up
 * shifts when one comes.
 */
function keepTickAlive () {
  process.nextTick(() => kept.push(executionAsyncResource()))
}

module.exports = { keepTickAlive }
