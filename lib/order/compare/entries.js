'use strict'

// Reads a trace into entries that are linked by cause.

/** @typedef {import('./types').Entry} Entry */
/** @typedef {import('../../../order').Call} Call */

/** No call has this name, since each has a dot. */
const FINISH = 'finish'

/**
 * @param {import('../../../order').Trace} trace
 * @param {Set<Call>} [leftOut] calls to treat as unwatched work
 * @returns {Entry[]} in order of beginning, with the flow's finish as one more call
 */
function entriesOf ({ calls, finished }, leftOut = new Set()) {
  /** @type {Call} */
  const finish = { name: FINISH, line: null, began: finished, ended: { ...finished, by: 'return', sync: true, failed: false }, ignored: false }
  /** @type {Map<Call, Entry>} */
  const entries = new Map()
  for (const call of [...calls, finish].sort((a, b) => a.began.step - b.began.step)) {
    const led = call.began.after === null ? undefined : entries.get(calls[call.began.after])
    const isCause = led?.async && !leftOut.has(led.call)
    const cause = (isCause ? led : led?.cause) ?? null
    entries.set(call, {
      name: call.name,
      call,
      began: call.began.step,
      ended: call.ended?.step ?? Infinity,
      async: !call.ended?.sync,
      previous: (led && leftOut.has(led.call) ? led.previous : led) ?? null,
      cause,
      paused: call.began.paused || (led !== undefined && !isCause && (led.paused || led.async)),
      released: cause?.ended ?? -1,
    })
  }
  return [...entries.values()].filter(({ call }) => !leftOut.has(call))
}

/** Whether the end of `earlier` led to `entry`. @type {(entry: Entry, earlier: Entry) => boolean} */
function follows (entry, earlier) {
  let link = entry.previous
  while (link && link.ended > earlier.ended) link = link.previous
  return link === earlier
}

/** @type {(entries: Entry[], step: number) => Entry[]} */
function runningAt (entries, step) {
  return entries.filter((entry) => entry.async && entry.began < step && entry.ended > step)
}

/** @type {(entries: Entry[]) => Entry} */
function finishOf (entries) {
  return /** @type {Entry} */ (entries.find(({ name }) => name === FINISH))
}

/**
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} keyOf
 * @returns {Map<Key, Item[]>}
 */
function groupBy (items, keyOf) {
  const groups = new Map()
  for (const item of items) {
    const key = keyOf(item)
    if (!groups.has(key)) groups.set(key, [])
    groups.get(key).push(item)
  }
  return groups
}

/** @param {Entry[]} entries */
function byName (entries) {
  return groupBy(entries, ({ name }) => name)
}

/** Whether it names a method of an object that a call returned, as `pool.connect().query` does. @param {string} name */
function isOfResult (name) {
  return name.includes('().')
}

module.exports = { FINISH, isOfResult, entriesOf, follows, runningAt, finishOf, groupBy, byName }
