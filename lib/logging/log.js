'use strict'

// What loopscope logs, and how often.

const { threadId } = require('node:worker_threads')
const { recurringFirst } = require('../wording/blockers')
const { printable } = require('../wording/format')
const { isOutsideNode, keyFrames } = require('../wording/frames')
const { LEAK_ADVICE, fullHeapText } = require('../wording/memory')
const { notableRoutes, unroutedNote } = require('../wording/routes')
const { busyShare, routeShare } = require('../wording/shares')
const { waitingRoutes, waitingText } = require('../wording/waits')
const { writeRecord } = require('./loggers')
const { alertMessage, stallMessage, unansweredMessage } = require('./messages')
const { shortFrame, shortStack } = require('./short-stack')
const { kindOf, remember } = require('./stall-kind')

/** @typedef {import('../../index').Stall} Stall */

const STALL_WINDOW_MS = 60_000
const STALLS_PER_WINDOW = 3
/** A stall this many times as long as the longest of its kind that was logged in the window is logged too. */
const CLEARLY_WORSE = 1.5
const LOGGED_HOTSPOTS = 3
const LOGGED_ROUTES = 5
/** A route that waits for I/O is a warning from this p99 on. */
const VERY_SLOW_MS = 1000

/** @param {number} value */
const round = (value) => Math.round(value * 1000) / 1000

/** @type {(frame: import('../../index').Frame) => object} */
function summarizeFrame (frame) {
  const { function: name, file, line } = shortFrame(frame)
  return { function: name, file, line }
}

/** @param {import('../../index').Blocker} blocker */
function summarizeBlocker (blocker) {
  const { caller, route, count, totalMs, maxMs, recurring, stack } = blocker
  const { callee, inNode = callee && !isOutsideNode(callee) ? callee : null } = keyFrames(stack)
  return {
    ...summarizeFrame(blocker),
    caller: caller && summarizeFrame(caller),
    busyIn: inNode && summarizeFrame(inNode),
    route,
    count,
    totalMs: round(totalMs),
    maxMs: round(maxMs),
    recurring,
  }
}

/** @param {import('../native').Figures} figures */
function summarizeHotspots (figures) {
  return figures.hotspots?.slice(0, LOGGED_HOTSPOTS).map((hotspot) => {
    const { route, totalMs } = hotspot
    return { ...summarizeFrame(hotspot), route, totalMs: round(totalMs), share: round(busyShare(figures, totalMs)) }
  }) ?? null
}

/** @param {import('../native').Figures} figures */
function summarizeRoutes (figures) {
  return figures.routes && notableRoutes(figures, LOGGED_ROUTES).map((each) => {
    const { route, requests, statuses, errors, abandoned, open, oldestOpenMs, unanswered, duration, slowest, loopMs } = each
    return {
      route,
      requests,
      statuses,
      errors,
      abandoned,
      open,
      oldestOpenMs: oldestOpenMs && round(oldestOpenMs),
      unanswered,
      p50Ms: round(duration.p50Ms),
      p99Ms: round(duration.p99Ms),
      slowest: slowest && { ...slowest, durationMs: round(slowest.durationMs) },
      loopMs: loopMs && round(loopMs),
      share: loopMs && round(routeShare(figures, loopMs)),
    }
  })
}

/** @param {import('../../index').Summary} summary */
function summarizeWait ({ p50Ms, p90Ms, p99Ms, maxMs }) {
  return { p50Ms: round(p50Ms), p90Ms: round(p90Ms), p99Ms: round(p99Ms), maxMs: round(maxMs) }
}

/** @param {import('../wording/memory').Memory} memory */
const summarizeMemory = (memory) => ({ ...memory, heapPressure: memory.heapPressure && round(memory.heapPressure) })

/** @param {import('../../index').Alert} alert */
function shortAlert (alert) {
  const blocker = alert.evidence?.blocker
  if (!blocker) return alert
  const short = { ...blocker, ...shortFrame(blocker), caller: blocker.caller && shortFrame(blocker.caller), ...shortStack(blocker.stack) }
  return { ...alert, evidence: { ...alert.evidence, blocker: short } }
}

/** @param {import('../native').Figures} figures */
function summarize (figures) {
  const { lag, tasks, microtasks, gc, blockers, threadPool } = figures
  return {
    from: Math.round(figures.from),
    to: Math.round(figures.to),
    elapsedMs: round(figures.elapsedMs),
    iterations: figures.iterations,
    requests: figures.requests,
    utilization: round(figures.utilization),
    cpuMs: figures.cpuMs && round(figures.cpuMs),
    starvedMs: figures.starvedMs && round(figures.starvedMs),
    lag: summarizeWait(lag),
    phasesMs: Object.fromEntries(Object.entries(figures.phases).map(([name, phase]) => [name, round(phase.totalMs)])),
    coverage: figures.coverage && round(figures.coverage),
    tasks: tasks && { count: tasks.count, p99Ms: round(tasks.p99Ms), maxMs: round(tasks.maxMs) },
    microtasks: microtasks && {
      executed: microtasks.executed,
      largeDrains: microtasks.largeDrains,
      storms: microtasks.storms,
      maxDrainMs: round(microtasks.drains.maxMs),
    },
    gcMs: gc && round(gc.minor.totalMs + gc.major.totalMs + gc.incremental.totalMs + gc.weakcb.totalMs),
    memory: figures.memory && summarizeMemory(figures.memory),
    stalls: { count: figures.stalls.count, totalMs: round(figures.stalls.totalMs) },
    topBlocker: blockers[0] ? summarizeBlocker(recurringFirst(blockers)[0]) : null,
    hotspots: summarizeHotspots(figures),
    routesNote: unroutedNote(figures),
    routes: summarizeRoutes(figures),
    unanswered: figures.unanswered,
    unroutedMs: figures.unroutedMs && round(figures.unroutedMs),
    threadPool: threadPool && {
      size: threadPool.size,
      utilization: round(threadPool.utilization),
      wait: summarizeWait(threadPool.wait),
      lookupWait: summarizeWait(threadPool.lookupWait),
    },
    dropped: figures.dropped,
  }
}

/** @param {() => import('../config/options').Config} currentConfig */
function createLog (currentConfig) {
  /** @type {Map<string, { since: number, written: number, longestMs: number, suppressed: number }>} */
  const stallKinds = new Map()
  let stallsSuppressed = 0

  /** @type {(level: 'info' | 'warn', event: string, message: string, fields: object) => void} */
  function write (level, event, message, fields) {
    const config = currentConfig()
    if (config.logger) writeRecord(config, level, message, { event: `loopscope.${event}`, pid: process.pid, threadId, ...fields })
  }

  return {
    /** @type {(figures: import('../native').Figures, stallsWithheld: number) => void} */
    interval (figures, stallsWithheld) {
      write('info', 'metrics', 'event loop metrics', { ...summarize(figures), stallsSuppressed, stallsWithheld })
      stallsSuppressed = 0
      for (const waiting of waitingRoutes(figures)) {
        const { route, requests, duration: { p50Ms, p99Ms }, slowest } = waiting
        const fields = { route, requests, p50Ms: round(p50Ms), p99Ms: round(p99Ms), requestId: slowest?.requestId ?? null, traceId: slowest?.traceId ?? null }
        write(p99Ms >= VERY_SLOW_MS ? 'warn' : 'info', 'waiting', printable(waitingText(figures, waiting)), fields)
      }
    },

    /** @param {Stall} stall */
    stall (stall) {
      if (!currentConfig().logger) return
      const key = kindOf(stall)
      const newWindow = { since: stall.startedAt, written: 0, longestMs: 0 }
      const kind = remember(stallKinds, key, stallKinds.get(key) ?? { ...newWindow, suppressed: 0 })

      if (Math.abs(stall.startedAt - kind.since) >= STALL_WINDOW_MS) Object.assign(kind, newWindow)
      if (++kind.written > STALLS_PER_WINDOW && stall.durationMs < kind.longestMs * CLEARLY_WORSE) {
        kind.suppressed++
        stallsSuppressed++
        return
      }
      kind.longestMs = Math.max(kind.longestMs, stall.durationMs)
      write('warn', 'stall', stallMessage(stall), { ...stall, ...shortStack(stall.stack), suppressed: kind.suppressed })
      kind.suppressed = 0
    },

    /** @param {import('../../index').Alert} alert */
    alert (alert) {
      write(alert.state === 'firing' ? 'warn' : 'info', 'alert', alertMessage(alert), shortAlert(alert))
    },

    /** The side thread limits their rate. @param {import('../native').UnansweredRequests} requests */
    unanswered (requests) {
      const { route, count, oldest: { durationMs, requestId, traceId } } = requests
      write('warn', 'unanswered', unansweredMessage(requests), { route, count, oldestOpenMs: round(durationMs), requestId, traceId })
    },

    /** Each is the message, since some formats print nothing else. @param {string[]} parts */
    recording (parts) {
      for (const part of parts) write('info', 'recording', part, {})
    },

    /** The side thread limits their rate. @param {import('../wording/memory').Memory} memory */
    heapNearlyFull (memory) {
      write('warn', 'memory', `${fullHeapText(memory)} ${LEAK_ADVICE}`, summarizeMemory(memory))
    },

    /** @type {(status: string, reason: string) => void} */
    status (status, reason) {
      write('warn', 'status', 'loopscope has a problem', { status, reason })
    },

    hasUnreportedStalls: () => stallsSuppressed > 0,
  }
}

module.exports = { createLog }
