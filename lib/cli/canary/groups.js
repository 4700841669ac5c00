'use strict'

// Sorts one side's processes into groups whose counters can be added up first and subtracted afterwards.

/** The verdict tells no more observations apart than this, so Prometheus may as well add up the rest. */
const MOST_GROUPS = 24
const MICROSECONDS = 1e6
/** A process of this age in seconds, or of three slices, may still be cold. */
const YOUNG = 60

/**
 * @typedef {import('./api').Labels} Labels
 * @typedef {{ at: number, age: number }} Sighting
 * @typedef {{ labels: Labels, sightings: Sighting[] }} Process from one start until the next
 *
 * @typedef {object} Group
 * @property {import('./promql').Matcher[]} matchers
 * @property {number} processes
 * @property {number[]} cuts the ends of slices at which every one of them has a fresh scrape
 * @property {number | null} bornAt `null` if they were warm before the first cut
 */

/**
 * @param {import('./api').Series} series of ages, with a value for each step that had a scrape
 * @param {number} step
 * @returns {Process[]}
 */
function processesOf ({ metric, values }, step) {
  /** @type {Process[]} */
  const processes = []
  for (const [at, value] of values) {
    const age = Number(value) / MICROSECONDS
    const last = processes.at(-1)?.sightings.at(-1)
    // After missed scrapes, a new process can be older than the last one was.
    if (!last || age < last.age || (age > last.age && at - step - age > last.at)) processes.push({ labels: metric, sightings: [] })
    processes[processes.length - 1].sightings.push({ at, age })
  }
  return processes
}

/**
 * The last sighting in each slice. A slice that a process shares with the one before it counts for neither.
 * @type {(processes: Process[], slice: number, warmup: number) => Process[]}
 */
function atCuts (processes, slice, warmup) {
  const cutAfter = (/** @type {number} */ at) => Math.ceil(at / slice) * slice
  return processes.map(({ labels, sightings }, index) => {
    const replacedAt = cutAfter(processes[index + 1]?.sightings[0].at ?? Infinity)
    const latest = [...new Map(sightings.map(({ at, age }) => [cutAfter(at), age]))].map(([at, age]) => ({ at, age }))
    return { labels, sightings: latest.filter(({ at, age }) => at < replacedAt && age >= Math.max(slice, warmup)) }
  })
}

/**
 * The fewest labels that tell the series apart, the most telling first: `instance` or `pod`, and then perhaps `worker`.
 * @param {Labels[]} all
 */
function tellingLabels (all) {
  const distinct = (/** @type {string[]} */ names) => new Set(all.map((labels) => JSON.stringify(names.map((name) => labels[name])))).size
  const names = [...new Set(['instance', ...all.flatMap(Object.keys)])].map((name) => ({ name, values: distinct([name]) }))
  const [first, ...others] = names.sort((a, b) => b.values - a.values).map(({ name }) => name)
  return others.reduce((telling, name) => distinct([...telling, name]) > distinct(telling) ? [...telling, name] : telling, [first])
}

/**
 * @param {import('./api').Series[]} ages
 * @param {{ step: number, slice: number, warmup: number }} lengths
 * @returns {{ groups: Group[], restarts: number }}
 */
function groupProcesses (ages, { step, slice, warmup }) {
  const all = ages.flatMap((series) => atCuts(processesOf(series, step), slice, warmup))
  const usable = all.filter(({ sightings }) => sightings.length > 0)
  const [first, ...others] = tellingLabels(ages.map(({ metric }) => metric))
  const isYoung = (/** @type {Process} */ { sightings }) => sightings[0].age < warmup + Math.max(YOUNG, 3 * slice)

  /** @type {Map<string, Process[]>} */
  const alike = new Map()
  for (const process of usable) {
    const key = JSON.stringify([process.sightings.map(({ at }) => at), isYoung(process), others.map((name) => process.labels[name])])
    alike.get(key)?.push(process) ?? alike.set(key, [process])
  }

  /** @type {(members: Process[]) => Group} */
  function groupOf (members) {
    const [{ labels, sightings }] = members
    const youngest = Math.min(...members.map((member) => member.sightings[0].age))
    return {
      matchers: [
        [first, members.map((member) => member.labels[first] ?? '')],
        ...others.map((name) => /** @type {import('./promql').Matcher} */ ([name, [labels[name] ?? '']])),
      ],
      processes: members.length,
      cuts: sightings.map(({ at }) => at),
      bornAt: isYoung(members[0]) ? sightings[0].at - youngest : null,
    }
  }

  const size = Math.ceil(usable.length / MOST_GROUPS)
  const groups = [...alike.values()].flatMap((processes) => {
    return Array.from({ length: Math.ceil(processes.length / size) }, (_, index) => groupOf(processes.slice(index * size, (index + 1) * size)))
  })
  return { groups, restarts: all.length - ages.length }
}

module.exports = { groupProcesses }
