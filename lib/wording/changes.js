'use strict'

// A comparison's table, as the terminal and the page word it.

const { fleetEvidence } = require('./canary')
const { counted, duration, number, signed } = require('./format')

/**
 * @typedef {import('../native/analysis').Change} Change
 * @typedef {import('../native/analysis').Comparison} Comparison
 */

/** Routes beyond these have a row only for what is not within its margin. */
const MOST_CALM_ROUTES = 5
const MOST_LEADING = 5
const MOST_EXPLAINING = 3
const SET_ASIDE = {
  noise: 'noisy machine',
  traffic: 'traffic differs',
  mix: 'mix differs',
  attribution: 'attributed differently',
  unrouted: 'mostly unrouted',
  fewRequests: 'few requests',
  buckets: 'coarse buckets',
}

/** @type {(change: Change) => string} */
function reading ({ verdict, decides, setAside, low, high }) {
  if (setAside) return SET_ASIDE[setAside]
  if (decides) return verdict === 'unchanged' ? 'within margin' : verdict
  return low > 0 ? 'rose' : high < 0 ? 'fell' : ''
}

/** @type {(change: { metric: string }) => boolean} */
const isShare = ({ metric }) => /^route\.(errorRate|abandonedRate|statusShare\.)/.test(metric)

/**
 * A status below 500, whose fall is as bad as its rise.
 * @type {(change: { metric: string }) => boolean}
 */
const isShift = ({ metric }) => /^route\.statusShare\.[1-4]/.test(metric)

/**
 * The most that its interval allows.
 * @type {(change: Pick<Change, 'metric' | 'low' | 'high'>) => number}
 */
const worstHarm = (change) => isShift(change) ? Math.max(change.high, -change.low) : change.high

/** @param {Change} change */
function changeCells (change) {
  const [scale, unit] = isShare(change) ? [100, '%'] : [1, change.unit]
  return {
    unit,
    before: number(scale * change.before),
    after: number(scale * change.after),
    interval: `${signed(scale * change.low)} to ${signed(scale * change.high)}`,
    margin: change.decides ? `${isShift(change) ? '±' : '+'}${number(scale * change.margin)}` : '',
    reading: reading(change),
  }
}

/** @type {(verdict: Comparison['verdict']) => boolean} */
const isMove = (verdict) => verdict === 'regressed' || verdict === 'improved'

/**
 * The figures that gave the verdict: those that moved furthest first, or else those whose intervals reach furthest.
 * @param {Comparison} comparison
 */
function decisive ({ verdict, changes }) {
  /** @type {(change: Change) => number} */
  const weight = (change) => (isMove(verdict) ? Math.abs(change.after - change.before) : worstHarm(change)) / change.margin
  return changes.filter((change) => change.decides && change.verdict === verdict).sort((a, b) => weight(b) - weight(a))
}

/**
 * The few rows for a terminal. The loop's other figures explain only a verdict that the loop had a part in.
 * @param {Comparison} comparison
 */
function leadingChanges (comparison) {
  const all = decisive(comparison)
  const isOfLoop = isMove(comparison.verdict) && all.some(({ route }) => route === null)
  const moved = comparison.changes.filter(({ decides, setAside, verdict }) => !decides && !setAside && verdict === comparison.verdict)
  /** @type {(change: Change) => number} */
  const weight = ({ before, after, margin }) => Math.abs(after - before) / margin
  const explaining = isOfLoop ? moved.sort((a, b) => weight(b) - weight(a)).slice(0, MOST_EXPLAINING) : []
  const deciding = all.slice(0, MOST_LEADING)
  const unlisted = comparison.changes.length - deciding.length - explaining.length
  return { deciding, explaining, peaks: isOfLoop ? comparison.peaks : [], unlisted }
}

/** @param {Comparison} comparison */
function changeGroups (comparison) {
  const { changes } = comparison
  const busiest = [...new Set(changes.flatMap(({ route }) => route ?? []))].slice(0, MOST_CALM_ROUTES)
  const shown = changes.filter(({ route, verdict, setAside }) => {
    return route === null || busiest.includes(route) || (verdict !== 'unchanged' && setAside !== 'fewRequests' && setAside !== 'buckets')
  })
  return {
    deciding: [...new Set([...decisive(comparison), ...changes].filter((change) => change.decides && shown.includes(change)))],
    setAside: shown.filter((change) => change.setAside),
    explaining: shown.filter(({ decides, setAside, metric, before, after }) => {
      return !decides && !setAside && (before + after > 0 || metric === 'microtasks.stormsPerSecond')
    }),
    unlisted: changes.length - shown.length,
  }
}

/**
 * What the figures are of.
 * @param {Comparison} comparison
 * @param {number} [unlisted] how many figures have no row
 */
function evidenceSentences (comparison, unlisted = changeGroups(comparison).unlisted) {
  const { evidence: { unit, before, after }, warmup } = comparison
  const more = unlisted > 0 ? [`--json has ${counted(unlisted, 'more figure')}.`] : []
  if (unit === 'process') return [...fleetEvidence(comparison), ...more]
  const both = (/** @type {keyof import('../native/analysis').Startup} */ field) => {
    return `${duration(warmup.before[field])} before and ${duration(warmup.after[field])} after`
  }
  const leftOut = `Left out${warmup.given ? ' by --warmup' : ' as start-up and warm-up'}: each run's first ${both('leftOutMs')}.`
  const early = `Its work took ${both('ownMs')}, and its longest block ${both('longestBlockMs')}.`
  return [
    `Evidence: ${counted(before, unit === 'run' ? 'run' : 'time slice')} before, ${number(after)} after.`,
    ...warmup.before.leftOutMs + warmup.after.leftOutMs > 0 ? [leftOut, early] : ['No warm-up was left out.'],
    `Start-up, until the loop's first turn, took ${both('startupMs')}.`,
    ...more,
  ]
}

module.exports = { isShare, isShift, worstHarm, changeCells, changeGroups, leadingChanges, evidenceSentences }
