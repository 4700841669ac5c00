'use strict'

// Hands a record to a logger in the way that logger expects it.

const { callGuarded } = require('./guard')

/** @typedef {import('../index').LogRecord} LogRecord */

/**
 * pino writes its own bindings and then ours, and log stores reject JSON with a key twice.
 * @param {any} logger
 * @param {LogRecord} record
 */
function withoutPinoBindings (logger, record) {
  const key = Object.getOwnPropertySymbols(logger).find((symbol) => symbol.description === 'pino.chindings')
  if (!key) return record
  const isBound = (/** @type {[string, unknown]} */ [name, value]) => {
    return typeof value !== 'object' && `${logger[key]},`.includes(`,${JSON.stringify(name)}:${JSON.stringify(value)},`)
  }
  return Object.fromEntries(Object.entries(record).filter((entry) => !isBound(entry)))
}

/**
 * @param {any} logger
 * @param {'info' | 'warn'} level
 * @param {string} message Never holds users' text, which a logger could read as a format.
 * @param {LogRecord} record
 */
function writeRecord (logger, level, message, record) {
  callGuarded(logger, 'logger', () => {
    if (typeof logger[level] !== 'function') return logger({ ...record, level, message })
    // winston and console have log(), and take the message first; pino and bunyan have not, and take it last.
    if (typeof logger.log === 'function') return logger[level](message, record)
    return logger[level](withoutPinoBindings(logger, record), message)
  })
}

module.exports = { writeRecord }
