'use strict'

// A trace may come from a file, so it is checked before it is believed.

const { invalid } = require('../../config/checks')

/** @param {any} moment */
function isMoment (moment) {
  return Number.isInteger(moment?.step) && Number.isInteger(moment.turn)
}

/** @type {(start: any, calls: any[]) => boolean} */
function isStart (start, calls) {
  return isMoment(start) && (start.after === null || (Number.isInteger(start.after) && calls[start.after]?.ended?.step < start.step))
}

/** @param {any} shape */
function isShape (shape) {
  return typeof shape?.[''] === 'string' && Object.values(shape).every((type) => typeof type === 'string')
}

/** @type {(value: unknown, isItem: (item: unknown) => boolean) => boolean} */
function isListOf (value, isItem) {
  return Array.isArray(value) && value.every(isItem)
}

/** The fields of a trace or a call that earlier releases did not record. @type {Record<string, (value: any) => boolean>} */
const OPTIONAL = {
  arguments: (value) => isListOf(value, isShape),
  delegated: (value) => isListOf(value, (name) => typeof name === 'string'),
  outcome: isShape,
  steps: (value) => isListOf(value && Object.values(value), isShape),
  yields: Number.isInteger,
}

/** @param {any} holder */
function brokenField (holder) {
  return Object.keys(OPTIONAL).find((key) => holder[key] !== undefined && !OPTIONAL[key](holder[key]))
}

/** @type {(call: any, index: number, calls: any[]) => boolean} */
function isCall (call, index, calls) {
  if (typeof call?.name !== 'string' || !isStart(call.began, calls) || brokenField(call)) return false
  if (index > 0 && call.began.step <= calls[index - 1].began.step) return false
  return call.ended === null || (isMoment(call.ended) && call.ended.step > call.began.step)
}

/** @type {(value: any, name: string) => import('../../../order').Trace} */
function checkedTrace (value, name) {
  if (typeof value?.then === 'function') throw new TypeError(`loopscope: ${name} is a promise: await trace(), and pass its .trace`)
  if (value?.trace?.calls) throw new TypeError(`loopscope: ${name} is the whole result of trace(): pass its .trace`)
  if (!Array.isArray(value?.calls)) throw invalid(TypeError, name, 'a trace from trace()', value)
  if (value.version !== 1) throw invalid(TypeError, `${name}.version`, '1', value.version)
  const broken = value.calls.findIndex((/** @type {any} */ call, /** @type {number} */ index) => !isCall(call, index, value.calls))
  if (broken >= 0) throw invalid(TypeError, `${name}.calls[${broken}]`, 'a call as trace() recorded it', value.calls[broken])
  if (!isStart(value.finished, value.calls)) throw invalid(TypeError, `${name}.finished`, 'as trace() recorded it', value.finished)
  const field = brokenField(value)
  if (field) throw invalid(TypeError, `${name}.${field}`, 'as trace() recorded it', value[field])
  return value
}

module.exports = { checkedTrace }
