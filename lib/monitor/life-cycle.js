'use strict'

// The life cycle of one thread's monitor, behind the public functions.

const diagnosticsChannel = require('node:diagnostics_channel')
const { resolveRules } = require('../config/alert-rules')
const { loadAgent } = require('../native/binding')
const { fields, invalid, windowMs } = require('../config/checks')
const { variable } = require('../config/environment')
const { explainMissing } = require('../config/features')
const { emptyFigures, nativeFigures } = require('../native/figures')
const { callGuarded, warn, warnAtExit } = require('../support/guard')
const { lazily } = require('../support/lazy')
const { createListeners } = require('./listeners')
const { applyOptions, initialConfig } = require('../config/options')
const { watchParking } = require('./parking')
const { createBuilders } = require('./builders')
const { nativeSettings } = require('./settings')
const { createTracker } = require('../routes/tracker')
const { keepTickAlive } = require('./next-tick')
const { createStallLimit } = require('./stall-limit')
const { inStartup } = require('./startup')

const logging = lazily(() => require('../logging/log'))

/** @typedef {import('../../index').Metrics} Metrics */
/** @typedef {Pick<Metrics, 'status' | 'reason'>} Status */
/** @typedef {'new' | 'running' | 'stopped' | 'exiting'} State The hooks are in place only while it is `running`. */

/** A process that becomes another program has no `exit` event. */
const EXECVE_CHANNEL = 'process.execve'
const GAVE_UP_WAITING = 'loopscope: measure() gave up waiting for up-to-date figures, so they may miss part of the work ' +
  'or include earlier work. Measure again.'

function createMonitor () {
  let config = initialConfig()
  /** @type {object[] | null} */
  let rules = null
  const listeners = createListeners()
  /** From the first logger on. @type {ReturnType<typeof import('../logging/log').createLog> | undefined} */
  let log
  const stallLimit = createStallLimit((stall) => listeners.emit('stall', stall))
  /** @type {Status} */
  let status = { status: 'stopped', reason: null }
  /** @type {string | null} */
  let loggedReason = null
  /** @type {State} */
  let state = 'new'
  let healthCode = -1
  /** @type {(() => import('../native').Figures) | null} */
  let readLogInterval = null
  let unwatchParking = () => {}
  /** Calls of `measure()` under way. */
  let measuring = 0
  let mapsSources = process.sourceMapsEnabled

  const native = variable('LOOPSCOPE') === 'off' ? null : attach()
  const figures = native ? nativeFigures(native) : emptyFigures()
  const routes = createTracker(native)

  function attach () {
    try {
      keepTickAlive()
      const binding = loadAgent()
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
    if (!config.logger || !log || status.reason === null || status.reason === loggedReason) return
    loggedReason = status.reason
    log.status(status.status, status.reason)
  }

  /** @type {(reason: string) => void} */
  function reportFault (reason) {
    if (config.logger && log) log.status(status.status, reason)
    else if (state === 'exiting') warnAtExit(reason)
    else warn(reason)
  }

  /** @param {import('../config/options').Config} next */
  function configure (next) {
    const detail = measuring > 0 && next.detail === 'auto' ? 'full' : next.detail
    native?.configure(nativeSettings({ ...next, detail }, listeners, rules ?? []))
  }

  function reconfigure () {
    mapsSources = process.sourceMapsEnabled
    configure(config)
  }

  /** PM2 and tsx turn source maps on after they have preloaded us, and Node announces it to nobody. */
  function followSourceMapSetting () {
    if (mapsSources !== process.sourceMapsEnabled) reconfigure()
  }

  function updateStatus () {
    followSourceMapSetting()
    if (!native || state !== 'running') return
    native.retireFailedSampler()
    if (native.healthCode() === healthCode) return
    healthCode = native.healthCode()
    /** @type {import('../native').Health} */
    const health = JSON.parse(native.health())
    if (health.failure === null) {
      const reason = explainMissing(config.detail, health)
      status = { status: reason ? 'degraded' : 'running', reason }
      return logStatus()
    }
    removeHooks('stopped')
    loggedReason = `loopscope stopped measuring after an internal error (${health.failure}). ` +
      'Its figures end there; restart the process to resume.'
    status = { status: 'degraded', reason: loggedReason }
    reportFault(loggedReason)
  }

  function deliverNotices () {
    if (!native) return
    /** @type {import('../native').Notice[]} */
    const notices = JSON.parse(native.takeNotices())
    // A listener can be slow, or stop the monitor, and a stall is waiting for these answers.
    for (const notice of notices) if (notice.type === 'describeRequest') routes.describe(notice.token)
    if (notices.some(({ type }) => type === 'reviewRequests')) routes.review()
    for (const notice of notices) {
      switch (notice.type) {
        case 'stall':
          log?.stall(notice.stall)
          if (listeners.has('stall')) stallLimit.offer(notice.stall)
          break
        case 'alert':
          log?.alert(notice.alert)
          listeners.emit('alert', notice.alert)
          break
        case 'unanswered':
          log?.unanswered(notice.requests)
          break
        case 'recorded':
          log?.recording(notice.parts)
          break
        case 'heapNearlyFull':
          log?.heapNearlyFull(notice.memory)
          break
        case 'warning':
          reportFault(`loopscope: ${notice.message}`)
      }
    }
    // Intervals that passed during one block make one record.
    if (readLogInterval && notices.some(({ type }) => type === 'logInterval')) log?.interval(readLogInterval(), stallLimit.takeWithheld())
    updateStatus()
  }

  /** @param {State} next */
  function removeHooks (next) {
    state = next
    routes.stop()
    native?.stop()
    process.off('exit', onExit)
    diagnosticsChannel.unsubscribe(EXECVE_CHANNEL, stop)
    unwatchParking()
  }

  /**
   * Ends monitoring and delivers what is outstanding.
   * @param {State} next
   */
  function flush (next) {
    if (state !== 'running') return
    removeHooks(next)
    deliverNotices()
    native?.finishRecording()
    deliverNotices()
    if (readLogInterval && log?.hasUnreportedStalls()) log.interval(readLogInterval(), stallLimit.takeWithheld())
  }

  /** The status stays as it was, for the application's own exit listeners. */
  function onExit () {
    callGuarded(onExit, 'flush at exit', () => flush('exiting'))
  }

  function stop () {
    if (state === 'running') status = { status: 'stopped', reason: null }
    flush('stopped')
  }

  /** @param {import('../../index').Options} [options] */
  function start (options = {}) {
    const next = applyOptions(config, options)
    if (native && (!rules || options.alerts || options.baseline)) rules = resolveRules(next)
    if (next.logger) callGuarded(logging, 'loading of the log', () => { log ??= logging().createLog(() => config) })
    configure(next)
    config = next
    if (native && state !== 'running' && JSON.parse(native.health()).failure === null) {
      try {
        native.start(inStartup(state !== 'new'))
      } catch (error) {
        return giveUp(error)
      }
      state = 'running'
      stallLimit.endRow()
      process.on('exit', onExit)
      diagnosticsChannel.subscribe(EXECVE_CHANNEL, stop)
      unwatchParking = watchParking(native)
    }
    if (state === 'running') routes.start(config)
    readLogInterval = config.logger ? readLogInterval ?? figures.follow() : null
    healthCode = -1
    updateStatus()
    logStatus()
  }

  /** @type {(read: () => import('../native').Figures) => Metrics} */
  function withStatus (read) {
    updateStatus()
    return { status: status.status, reason: status.reason, ...read() }
  }

  /**
   * @template T
   * @param {() => T | Promise<T>} work
   */
  async function measureInFull (work) {
    const beganOnTime = await figures.settle(true)
    const read = figures.follow()
    const result = await work()
    const endedOnTime = await figures.settle(false)
    const metrics = withStatus(read)
    if ((beganOnTime && endedOnTime) || state !== 'running') return { result, metrics }
    warn(GAVE_UP_WAITING)
    return { result, metrics: { ...metrics, status: /** @type {const} */ ('degraded'), reason: GAVE_UP_WAITING } }
  }

  /** @type {(change: typeof listeners.add) => typeof listeners.add} */
  const changingListeners = (change) => (event, listener) => {
    change(event, listener)
    reconfigure()
  }

  start()

  return {
    start,
    stop,
    withRoute: routes.withRoute,
    job: routes.job,
    on: changingListeners(listeners.add),
    off: changingListeners(listeners.remove),

    /** @param {{ windowMs?: number }} [options] */
    metrics (options) {
      const checked = options === undefined ? {} : fields(options, 'options', { windowMs }, '')
      return withStatus(() => figures.read(checked.windowMs))
    },

    ...createBuilders(native, figures, { updateStatus, reason: () => status.reason }),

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
      measuring++
      try {
        reconfigure()
        return await measureInFull(work)
      } finally {
        measuring--
        reconfigure()
      }
    },

    /** For the package's other entry points and its tests; not part of the public contract. */
    internal: {
      native,
      labels: () => config.labels,
      updateStatus,
      status: () => status.status,
    },
  }
}

module.exports = { createMonitor }
