'use strict'

// Breaks the cycle of a listener that stalls the loop later, after an `await` or from a callback. Only async hooks
// could tell whose work a stall is, and they slow every `await`. So this goes by experiment: a kind of stall that keeps
// following its own delivery is held back. If it was the listener's, it ends there. If it comes again while no
// listener is at work, it is the application's, and what was held is delivered.

const { performance } = require('node:perf_hooks')
const { kindOf, remember } = require('../logging/stall-kind')
const { isOutsideNode } = require('../wording/frames')

/** @typedef {import('../../index').Stall} Stall */
/**
 * @typedef {object} Call The listeners' work on one stall.
 * @property {number} from
 * @property {number} until
 * @property {boolean} isAsync
 * @property {string[]} chain the kinds of the stalls that led to it, each during the call for the one before
 */

/** Covers `setImmediate` and short timers that a listener leaves behind. */
const AFTERMATH_MS = 20
/** A promise that never settles does not make every later stall suspect. */
const LONGEST_CALL_MS = 30_000
/** Stalls often come back to back, so without a stack and a pending promise it takes a longer run to be suspect. */
const REPEATS = { strongEvidence: 1, weakEvidence: 3 }
const LONGEST_CHAIN = 16
const MOST_CALLS = 64
const MOST_HELD = 16

/** `Date.now` follows changes of the system's clock as `startedAt` does, unless fake timers have replaced it. */
const epochMs = String(Date.now).includes('[native code]') ? Date.now : () => performance.timeOrigin + performance.now()

/**
 * @param {(stall: Stall, onSettled: () => void) => number} emit gives the number of promises that will settle
 * @param {() => number} [now] epoch milliseconds, as in `startedAt`
 * @returns {(stall: Stall) => void}
 */
function withoutFeedback (emit, now = epochMs) {
  /** @type {Call[]} */
  let calls = []
  /** @type {{ kind: string, stall: Stall }[]} */
  let held = []
  /** @type {Map<string, true>} */
  const applicationKinds = new Map()

  /** @type {(stall: Stall, chain: string[]) => void} */
  function deliver (stall, chain) {
    const call = { from: now(), until: now() + LONGEST_CALL_MS, isAsync: false, chain: chain.slice(-LONGEST_CHAIN) }
    calls = [...calls.slice(1 - MOST_CALLS), call]
    let pending = 0
    const endIfDone = () => {
      if (pending === 0) call.until = Math.min(call.until, now() + AFTERMATH_MS)
    }
    const promises = emit(stall, () => {
      pending--
      endIfDone()
    })
    pending += promises
    call.isAsync = promises > 0
    endIfDone()
  }

  return (stall) => {
    const kind = kindOf(stall)
    const { startedAt, durationMs, stack } = stall
    // Node's own frames do not say whose work it was.
    const isNamed = stack?.some(isOutsideNode)
    calls = calls.filter(({ until }) => until >= startedAt)
    held = held.filter((each) => startedAt - each.stall.startedAt < LONGEST_CALL_MS)
    const during = calls.filter(({ from }) => from < startedAt + durationMs)

    if (during.length === 0 || applicationKinds.has(kind)) {
      // Without a name, the listener's stalls can be of the same kind as the application's.
      if (isNamed) remember(applicationKinds, kind, true)
      const released = held.filter((each) => each.kind === kind)
      held = held.filter((each) => each.kind !== kind)
      for (const each of [...released, { stall }]) deliver(each.stall, isNamed ? [] : [kind])
      return
    }
    const repeatsItself = during.some(({ chain, isAsync }) => {
      return chain.filter((each) => each === kind).length >= (isAsync && isNamed ? REPEATS.strongEvidence : REPEATS.weakEvidence)
    })
    if (repeatsItself) held = [...held.slice(1 - MOST_HELD), { kind, stall }]
    else deliver(stall, [...during[during.length - 1].chain, kind])
  }
}

module.exports = { withoutFeedback }
