'use strict'

// Calls that were added or went missing.

const { timingExplains } = require('./cut-short')
const { FINISH, byName, finishOf, isOfResult } = require('./entries')
const { signatureOf } = require('./inputs')
const { linesOf, times, where } = require('./wording')

/** @typedef {import('./types').Entry} Entry */

/**
 * The calls of `longer` that have no counterpart in `shorter`, judged by what began before each.
 * @type {(longer: Entry[], shorter: Entry[], positions: Map<Entry, number>) => Entry[]}
 */
function surplusOf (longer, shorter, positions) {
  /** @type {(a: Entry, b: Entry) => number} */
  const distance = (a, b) => Math.abs(Number(positions.get(a)) - Number(positions.get(b)))
  const surplus = []
  for (const [index, entry] of longer.entries()) {
    const wanted = shorter[index - surplus.length]
    const spare = longer.length - shorter.length - surplus.length
    if (spare === 0) break
    const rivals = wanted && distance(entry, wanted) > 0 ? longer.slice(index + 1, index + 1 + spare) : []
    if (!wanted || rivals.some((rival) => distance(rival, wanted) < distance(entry, wanted))) surplus.push(entry)
  }
  return surplus
}

/** The failure that led to `entry`, or that ended the flow before it. Others were handled, and explain nothing. @type {(entry: Entry, entries: Entry[]) => Entry | undefined} */
function failureBefore (entry, entries) {
  const suspects = [entry.previous, entry.cause, finishOf(entries).cause]
  return suspects.find((suspect) => suspect?.call.ended?.failed && suspect.ended < entry.began) ?? undefined
}

/** Why a method may be missing altogether. @type {(name: string, beforeNames: Map<string, Entry[]>, afterNames: Map<string, Entry[]>) => string} */
function absenceHint (name, beforeNames, afterNames) {
  const newcomers = [...afterNames].filter(([other, { length }]) => !beforeNames.has(other) && length === beforeNames.get(name)?.length)
  const [heir] = newcomers.find(([other]) => other.startsWith(name)) ?? (newcomers.length === 1 ? newcomers[0] : [])
  if (heir) return `If ${heir} replaces it, give their calls one name in the traces.`
  return isOfResult(name) ? '' : 'Either the flow no longer gets there, or it took the method before trace() began and must be loaded inside it.'
}

/** Which calls are the odd ones, if their arguments tell. @type {(kind: 'added' | 'missing', longer: Entry[], shorter: Entry[]) => string} */
function oddHint (kind, longer, shorter) {
  const known = new Set(shorter.map(signatureOf))
  const odd = longer.filter((entry) => !known.has(signatureOf(entry)))
  if (shorter.length === 0 || odd.length !== longer.length - shorter.length) return ''
  return `By the arguments, what ${kind === 'added' ? 'is new' : 'was lost'} is at ${linesOf(odd)}.`
}

/** @type {(name: string, before: Entry[], after: Entry[]) => string} */
function describe (name, before, after) {
  const was = before.length > 0 ? `was called ${times(before.length)}` : 'was not called'
  const is = after.length > 0 ? `is called ${times(after.length)}` : 'is not called'
  return `${name} ${was}, and now ${is} ${where(before, after)}.`
}

/** @type {(kind: 'added' | 'missing', failure: Entry) => string} */
function failureHint (kind, { name }) {
  return kind === 'added' ? `The flow now goes on after ${name} fails: stop at the error.` : `The flow went on after ${name} failed: use catch or finally.`
}

/**
 * @param {Entry[]} before
 * @param {Entry[]} after
 * @returns {{ differences: import('../../../order').Difference[], unpaired: Set<import('../../../order').Call> }}
 */
function compareCounts (before, after) {
  const [beforeNames, afterNames] = [byName(before), byName(after)]
  const uneven = new Set([...beforeNames.keys(), ...afterNames.keys()].filter((name) => beforeNames.get(name)?.length !== afterNames.get(name)?.length))
  const result = { differences: /** @type {import('../../../order').Difference[]} */ ([]), unpaired: new Set() }
  if (uneven.size === 0) return result

  const positions = new Map()
  for (const entries of [before, after]) {
    let position = 0
    for (const entry of entries) positions.set(entry, uneven.has(entry.name) || entry.name === FINISH ? position : position++)
  }
  const explains = { added: timingExplains(after, before), missing: timingExplains(before, after) }
  for (const name of uneven) {
    const [was, is] = [beforeNames.get(name) ?? [], afterNames.get(name) ?? []]
    const kind = is.length > was.length ? 'added' : 'missing'
    const [longer, shorter, entries] = kind === 'added' ? [is, was, after] : [was, is, before]
    if (explains[kind](name, shorter.length)) continue
    const surplus = surplusOf(longer, shorter, positions)
    for (const { call } of surplus) result.unpaired.add(call)
    const failure = failureBefore(surplus[0], entries)
    const hint = failure ? failureHint(kind, failure) : is.length === 0 ? absenceHint(name, beforeNames, afterNames) : oddHint(kind, longer, shorter)
    result.differences.push({ kind, message: describe(name, was, is) + (hint ? ` ${hint}` : '') })
  }
  return result
}

module.exports = { compareCounts }
