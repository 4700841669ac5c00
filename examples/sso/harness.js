'use strict'

// Runs the service and its load as child processes, for the tests and the benchmarks.

const { fork } = require('node:child_process')
const path = require('node:path')
const { request } = require('./client')
const { planLoad } = require('./load-plan')
const { STYLES } = require('./styles')

const START_TIMEOUT_MS = 60_000
const STOP_TIMEOUT_MS = 10_000
const KEPT_OUTPUT_CHARS = 1_000_000

/**
 * @typedef {{ code: number | null, signal: NodeJS.Signals | null }} Exit
 *
 * @typedef {object} ServiceOptions
 * @property {import('./styles').Style} [style] 'callbacks' by default
 * @property {NodeJS.ProcessEnv} [env] added to this process's environment
 * @property {string[]} [execArgv] flags for Node
 * @property {import('loopscope').Options} [loopscope] more options for start(); they must survive JSON
 * @property {string} [version] the `version` label; the style by default
 *
 * @typedef {object} Service
 * @property {number} port
 * @property {number} pid
 * @property {string} url
 * @property {() => Promise<import('loopscope').Metrics>} metrics
 * @property {() => string} output the latest of what it wrote to stdout and stderr
 * @property {(signal?: NodeJS.Signals) => Promise<Exit>} stop safe to call twice
 */

/**
 * @param {string} script
 * @param {Record<string, string | number | undefined>} flags
 * @param {Pick<ServiceOptions, 'env' | 'execArgv'>} options
 */
function launch(script, flags, { env, execArgv = [] }) {
  const args = Object.entries(flags)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--${name}=${value}`)
  const child = fork(path.join(__dirname, script), args, {
    env: { ...process.env, ...env },
    execArgv,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  })

  let output = ''
  /** @param {string} chunk */
  function keep(chunk) {
    output = (output + chunk).slice(-KEPT_OUTPUT_CHARS)
  }
  child.stdout?.setEncoding('utf8').on('data', keep)
  child.stderr?.setEncoding('utf8').on('data', keep)
  child.on('error', (error) => keep(error.message))

  /** @type {Promise<Exit>} */
  const exited = new Promise((resolve) => child.once('close', (code, signal) => resolve({ code, signal })))

  /**
   * @param {string} key
   * @returns {Promise<any>} that field of the first message that has it
   */
  function receive(key) {
    return new Promise((resolve, reject) => {
      child.on('message', (/** @type {any} */ message) => key in message && resolve(message[key]))
      exited.then(({ code, signal }) => {
        reject(new Error(`${script} ended (${signal ?? code}) without sending its ${key}:\n${output}`))
      })
    })
  }

  /**
   * @template T
   * @param {number} timeoutMs
   * @param {Promise<T>} promise
   */
  function killUnless(timeoutMs, promise) {
    const timer = setTimeout(() => child.kill('SIGKILL'), timeoutMs)
    return promise.finally(() => clearTimeout(timer))
  }

  return { child, exited, receive, killUnless, output: () => output }
}

/**
 * @param {ServiceOptions} [options]
 * @returns {Promise<Service>} once it is listening
 */
async function startService({ style, env, execArgv, loopscope, version } = {}) {
  const flags = { style, 'version-label': version, loopscope: JSON.stringify(loopscope) }
  const { child, exited, receive, killUnless, output } = launch('server.js', flags, { env, execArgv })
  const port = await killUnless(START_TIMEOUT_MS, receive('port'))
  return {
    port,
    pid: /** @type {number} */ (child.pid),
    url: `http://127.0.0.1:${port}`,
    output,
    async metrics() {
      return JSON.parse((await request(port, { path: '/loopscope' })).text)
    },
    stop(signal = 'SIGTERM') {
      child.kill(signal)
      return killUnless(STOP_TIMEOUT_MS, exited)
    },
  }
}

/**
 * Failed requests are counted, not thrown. It rejects on a bad option, or when it cannot log in.
 * @param {import('./load-plan').LoadOptions & {
 *   onProgress?: (progress: import('./load').Progress) => void
 * }} options
 * @returns {Promise<import('./load').LoadResult>}
 */
async function runLoad({ port, seconds, scenario, rate, amount, onProgress }) {
  const flags = { port, seconds, scenario, rate, amount }
  const plan = planLoad(flags)
  const { child, exited, receive, killUnless } = launch('load.js', flags, {})
  child.on('message', (/** @type {any} */ message) => message.progress && onProgress?.(message.progress))
  const result = await killUnless(START_TIMEOUT_MS + plan.seconds * 1000, receive('result'))
  await exited
  return result
}

module.exports = { STYLES, startService, runLoad }
