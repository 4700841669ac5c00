'use strict'

// The life cycle of one thread's monitor, behind the public functions.

const diagnosticsChannel = require('node:diagnostics_channel')
const { resolveRules } = require('./alert-rules')
const { loadBinding } = require('./binding')
const { fields, invalid, windowMs } = require('./checks')
const { createEchoFilter } = require('./echoes')
const { explainMissing } = require('./features')
const { emptyFigures, nativeFigures } = require('./figures')
const { callGuarded, warn } = require('./guard')
const { createListeners } = require('./listeners')
const { createLog } = require('./log')
const { applyOptions, initialConfig } = require('./options')
const { nativeSettings } = require('./settings')
const { createStacks } = require('./stacks')
const { inStartup } = require('./startup')

/** @typedef {import('../index').Metrics} Metrics */
/** @typedef {Pick<Metrics, 'status' | 'reason'>} Status */

const REQUEST_CHANNELS = ['http.server.request.start', 'http2.server.stream.start']

function createMonitor () {
  let config = initialConfig()
  /** @type {object[] | null} */
  let rules = null
  const listeners = createListeners()
  const log = createLog(() => config)
  const echoes = createEchoFilter(() => config.stallThresholdMs)
  /** @type {Status} */
  let status = { status: 'stopped', reason: null }
  /** @type {string | null} */
  let loggedReason = null
  let running = false
  let hasRun = false
  let exiting = false
  let healthCode = -1
  /** @type {(() => import('./native').Figures) | null} */
  let readLogInterval = null

  const native = process.env.LOOPSCOPE === 'off' ? null : attach()
  const stacks = native && createStacks(native)
  const figures = native && stacks ? nativeFigures(native, stacks) : emptyFigures()
  const countRequest = () => native?.countRequest()

  function attach () {
    try {
      const binding = loadBinding()
      const onNotices = () => callGuarded(deliverNotices, 'delivery of notices', deliverNotices)
      binding.attach(onNotices, nativeSettings({ ...config, record: null }, listeners, []))
      return binding
    } catch (error) {
      giveUp(error)
      return null
    }
  }

  /** @param {unknown} error */
  function giveUp (error) {
    const reason = `loopscope is not monitoring: ${/** @type {Error} */ (error).message}. LOOPSCOPE=off silences this.`
    status = { status: 'unsupported', reason }
    warn(reason)
  }

  /** Logs a status other than running once, as soon as there is a logger. */
  function logStatus () {
    if (!config.logger || status.reason === null || status.reason === loggedReason) return
    loggedReason = status.reason
    log.status(status.status, status.reason)
  }

  /** @type {(reason: string) => void} */
  function reportFault (reason) {
    if (config.logger) log.status(status.status, reason)
    // Node prints a warning on the next tick, and at exit there is none.
    else if (exiting) process.stderr.write(`${reason}\n`)
    else warn(reason)
  }

  function updateStatus () {
    if (!native || !running || native.healthCode() === healthCode) return
    healthCode = native.healthCode()
    /** @type {import('./native').Health} */
    const health = JSON.parse(native.health())
    if (health.failure === null) {
      const reason = explainMissing(config.detail, health)
      status = { status: reason ? 'degraded' : 'running', reason }
      return logStatus()
    }
    removeHooks()
    loggedReason = `loopscope stopped measuring after an internal error (${health.failure}). ` +
      'Its figures end there; restart the process to resume.'
    status = { status: 'degraded', reason: loggedReason }
    reportFault(loggedReason)
  }

  function deliverNotices () {
    if (!native || !stacks) return
    /** @type {import('./native').Notice[]} */
    const notices = JSON.parse(native.takeNotices())
    // Stack ids are resolved first, since they expire when a listener asks for metrics.
    const deliveries = notices.map((notice) => {
      switch (notice.type) {
        case 'stall': {
          const stall = stacks.stall(notice.stall)
          const isEcho = echoes.isEcho(stall)
          return () => {
            log.stall(stall)
            if (!isEcho) listeners.emit('stall', stall)
          }
        }
        case 'alert':
          return () => {
            log.alert(notice.alert)
            listeners.emit('alert', notice.alert)
          }
        case 'stack':
          stacks.frames(notice.stack)
          return null
        case 'warning':
          return () => reportFault(`loopscope: ${notice.message}`)
      }
      return null
    })
    echoes.time(() => deliveries.forEach((deliver) => deliver?.()))
    // Intervals that passed during one block make one record.
    if (readLogInterval && notices.some(({ type }) => type === 'logInterval')) log.interval(readLogInterval())
    updateStatus()
  }

  function removeHooks () {
    running = false
    native?.stop()
    for (const name of REQUEST_CHANNELS) diagnosticsChannel.unsubscribe(name, countRequest)
    process.off('exit', onExit)
  }

  /** Ends monitoring and delivers what is outstanding. */
  function flush () {
    if (!running) return
    removeHooks()
    deliverNotices()
    native?.finishRecording()
    deliverNotices()
    if (readLogInterval && log.hasUnreportedStalls()) log.interval(readLogInterval())
  }

  /** The status stays as it was, for the application's own exit listeners. */
  function onExit () {
    exiting = true
    flush()
  }

  function stop () {
    if (running) status = { status: 'stopped', reason: null }
    flush()
  }

  /** @param {import('../index').Options} [options] */
  function start (options = {}) {
    const next = applyOptions(config, options)
    if (native && (!rules || options.alerts || options.baseline)) rules = resolveRules(native, next)
    native?.configure(nativeSettings(next, listeners, rules ?? []))
    config = next
    if (native && !running && JSON.parse(native.health()).failure === null) {
      try {
        native.start(inStartup(hasRun))
      } catch (error) {
        return giveUp(error)
      }
      running = hasRun = true
      for (const name of REQUEST_CHANNELS) diagnosticsChannel.subscribe(name, countRequest)
      process.on('exit', onExit)
    }
    readLogInterval = config.logger ? readLogInterval ?? figures.follow() : null
    healthCode = -1
    updateStatus()
    logStatus()
  }

  /** @type {(read: () => import('./native').Figures) => Metrics} */
  function withStatus (read) {
    updateStatus()
    return { status: status.status, reason: status.reason, ...read() }
  }

  /** @type {(change: typeof listeners.add) => typeof listeners.add} */
  const changingListeners = (change) => (event, listener) => {
    change(event, listener)
    native?.configure(nativeSettings(config, listeners, rules ?? []))
  }

  start()

  return {
    start,
    stop,
    on: changingListeners(listeners.add),
    off: changingListeners(listeners.remove),

    /** @param {{ windowMs?: number }} [options] */
    metrics (options) {
      const checked = options === undefined ? {} : fields(options, 'options', { windowMs }, '')
      return withStatus(() => figures.read(checked.windowMs))
    },

    reader () {
      const read = figures.follow()
      return { metrics: () => withStatus(read) }
    },

    /**
     * @template T
     * @param {() => T | Promise<T>} work
     */
    async measure (work) {
      if (typeof work !== 'function') throw invalid(TypeError, 'work', 'a function', work)
      await figures.settle(true)
      const read = figures.follow()
      const result = await work()
      await figures.settle(false)
      return { result, metrics: withStatus(read) }
    },

    /** For the package's other entry points and its tests; not part of the public contract. */
    internal: {
      native,
      labels: () => config.labels,
      status () {
        updateStatus()
        return status.status
      },
    },
  }
}

module.exports = { createMonitor }
