'use strict'

// Turns what was recorded into a Trace: plain JSON, numbered as if no other trace had run.

const { isRunning } = require('./grace')

/** @typedef {import('./types').LiveCall} LiveCall */
/** @typedef {import('../../../order').Moment} Moment */

/** @type {(values: number[]) => Map<number, number>} */
function ranksOf (values) {
  return new Map([...new Set(values)].sort((a, b) => a - b).map((value, rank) => [value, rank]))
}

/** A thenable that nobody started, such as a part of a query, is just a value. @param {LiveCall} call */
function endOf (call) {
  if (call.ended || isRunning(call)) return call.ended
  return { ...call.began, step: call.began.step + 0.5, by: /** @type {const} */ ('return'), sync: true, failed: false }
}

/** @param {LiveCall} call */
function isIgnored ({ takesCallback, returned, awaited, startedWork }) {
  return !takesCallback && (returned === 'value' ? startedWork : !awaited)
}

/**
 * @param {import('./types').Flow} flow
 * @param {{ outcome: import('../../../order').Shape, moment: Moment, context: import('./types').Context }} finish
 * @returns {import('../../../order').Trace}
 */
function snapshot (flow, finish) {
  const calls = [...flow.calls].sort((a, b) => a.began.step - b.began.step)
  const indexes = new Map(calls.map((call, index) => [call, index]))
  const moments = [finish.moment, ...calls.flatMap((call) => [call.began, endOf(call) ?? call.began])]
  const [steps, turns] = [ranksOf(moments.map(({ step }) => step)), ranksOf(moments.map(({ turn }) => turn))]

  /** @param {Moment} moment */
  const renumbered = ({ step, turn }) => ({ step: Number(steps.get(step)), turn: Number(turns.get(turn)) })

  /** @type {(moment: Moment, context: import('./types').Context) => import('../../../order').Start} */
  function startOf (moment, { after, resumedAt }) {
    // Calls that only another trace watches are this one's pauses. One that turned out to end later led nowhere.
    while (after && !(indexes.has(after) && after.ended && after.ended.step < moment.step)) {
      if (after.ended && !after.ended.sync && !indexes.has(after)) resumedAt = Math.max(resumedAt, after.ended.step)
      after = after.context.after
    }
    return { ...renumbered(moment), after: (after && indexes.get(after)) ?? null, paused: resumedAt > (after?.ended?.step ?? 0) }
  }

  /** A library that was handed the method itself calls it from where it was handed over. @type {Map<string, string | null>} */
  const lastLines = new Map()
  return {
    version: 1,
    values: flow.values,
    yields: flow.yields.get(null) ?? 0,
    calls: calls.map((call) => {
      const name = `${flow.names.get(call.object)}.${call.key}`
      if (!call.indirect) lastLines.set(name, call.line)
      const ended = endOf(call)
      return {
        name,
        line: lastLines.get(name) ?? call.line,
        ...call.inputs.get(flow),
        began: startOf(call.began, call.context),
        ended: ended && { ...ended, ...renumbered(ended) },
        ignored: isIgnored(call),
        yields: flow.yields.get(call) ?? 0,
      }
    }),
    finished: startOf(finish.moment, finish.context),
    outcome: finish.outcome,
    delegated: [...flow.delegated].sort(),
  }
}

module.exports = { snapshot }
