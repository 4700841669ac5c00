'use strict'

// Calls a module's function in a fresh process, so that no measurement inherits another's hooks or heap.

const { fork } = require('node:child_process')
const { once } = require('node:events')

/**
 * The process stays, idle, until `stop()` or its parent's end.
 * @param {string} file
 * @param {string} name of an exported function
 * @param {unknown} input
 * @param {string[]} [execArgv]
 */
function startChild(file, name, input, execArgv = []) {
  const child = fork(__filename, [file, name, JSON.stringify(input)], { execArgv })
  const exited = once(child, 'exit')
  /** @type {Promise<any>} */
  const result = new Promise((resolve, reject) => {
    child.on('message', (/** @type {any} */ message) => message.done && resolve(message.result))
    exited.then(([code, signal]) => reject(new Error(`${name}() of ${file} ended with ${signal ?? code}`)), reject)
  })
  async function stop() {
    if (child.connected) child.disconnect()
    await exited
  }
  return { child, result, stop }
}

/** @param {Parameters<typeof startChild>} call */
function callInChild(...call) {
  const { result, stop } = startChild(...call)
  return result.finally(stop)
}

async function serveCall() {
  const [file, name, input] = process.argv.slice(2)
  process.on('disconnect', () => process.exit())
  process.send?.({ done: true, result: await require(file)[name](JSON.parse(input)) })
}

module.exports = { startChild, callInChild }

if (require.main === module) serveCall()
