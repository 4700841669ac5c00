'use strict'

// Hands a record to a logger in the way that logger expects it.

const { callGuarded } = require('../support/guard')

/** What pino, bunyan, winston or loopscope itself adds to every line. */
const LINE_FIELDS = ['level', 'message', 'msg', 'time', 'timestamp', 'v', 'labels']

/**
 * pino's fields have symbols of its own for keys, and a child inherits them.
 * @type {(logger: any, name: string) => any}
 */
function pinoField (logger, name) {
  for (let owner = logger; owner; owner = Object.getPrototypeOf(owner)) {
    const key = Object.getOwnPropertySymbols(owner).find((symbol) => symbol.description === name)
    if (key) return logger[key]
  }
}

/**
 * pino keeps its bindings as a piece of JSON; `bindings()` leaves out `pid` and `hostname`.
 * @type {(logger: any) => Record<string, unknown> | null}
 */
function pinoBindings (logger) {
  const text = pinoField(logger, 'pino.chindings')
  try {
    return text === undefined ? null : JSON.parse(`{${text.slice(1)}}`)
  } catch {
    return null
  }
}

/**
 * A stream that was ended at shutdown answers a write with an `error` event, which would end the process.
 * winston is a stream itself, and bunyan and pino's multistream have a list of them.
 * @param {any} logger
 */
function hasEnded (logger) {
  const output = pinoField(logger, 'pino.stream') ?? logger
  /** @type {{ stream?: { writable?: boolean } }[]} */
  const outputs = Array.isArray(output.streams) ? output.streams : [{ stream: output }]
  return outputs.some(({ stream }) => stream?.writable === false)
}

/**
 * A label whose name is taken goes under `labels`, so that neither value is lost.
 * @param {Record<string, string>} labels
 * @param {Record<string, unknown>} fields
 * @param {Record<string, unknown>} bound the logger's own fields
 */
function withLabels (labels, fields, bound) {
  /** @type {(label: [string, string]) => boolean} */
  const isTaken = ([name, value]) => {
    return LINE_FIELDS.includes(name) || Object.hasOwn(fields, name) || (Object.hasOwn(bound, name) && bound[name] !== value)
  }
  const moved = Object.entries(labels).filter(isTaken)
  const free = Object.entries(labels).filter((label) => !isTaken(label))
  return { ...fields, ...Object.fromEntries(free), ...(moved.length > 0 && { labels: Object.fromEntries(moved) }) }
}

/**
 * @param {Pick<import('../config/options').Config, 'labels'> & { logger: any }} config
 * @param {'info' | 'warn'} level
 * @param {string} message
 * @param {Record<string, unknown>} fields
 */
function writeRecord ({ logger, labels }, level, message, fields) {
  callGuarded(logger, 'logger', () => {
    if (typeof logger[level] !== 'function') return logger({ ...withLabels(labels, fields, {}), level, message })
    if (hasEnded(logger)) return
    const bindings = pinoBindings(logger)
    const record = withLabels(labels, fields, bindings ?? logger.fields ?? logger.defaultMeta ?? {})
    // winston and console have log(), and take the message first, as a format in which a `%s` would swallow the
    // record. They share no escape for it, so it gets a full-width sign. pino and bunyan take the message last.
    if (typeof logger.log === 'function') return logger[level](message.replace(/%(?=[a-z%])/gi, '％'), record)
    // pino writes its own bindings and then ours, and log stores reject JSON with a key twice.
    const unbound = Object.entries(record).filter(([name, value]) => !bindings || bindings[name] !== value)
    return logger[level](Object.fromEntries(unbound), message)
  })
}

module.exports = { writeRecord }
