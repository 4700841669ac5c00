'use strict'

// A comparison's table, as the terminal and the page word it.

const { counted, duration, number, signed } = require('./format')

/**
 * @typedef {import('../native/analysis').Change} Change
 * @typedef {import('../native/analysis').Comparison} Comparison
 */

/** Routes beyond these have a row only for what is not within its margin. */
const MOST_CALM_ROUTES = 5
const SET_ASIDE = {
  noise: 'noisy machine',
  traffic: 'traffic differs',
  mix: 'mix differs',
  attribution: 'attributed differently',
  unrouted: 'mostly unrouted',
  fewRequests: 'few requests',
}

/** @type {(change: Change) => string} */
function reading ({ verdict, decides, setAside, low, high }) {
  if (setAside) return SET_ASIDE[setAside]
  if (decides) return verdict === 'unchanged' ? 'within margin' : verdict
  return low > 0 ? 'rose' : high < 0 ? 'fell' : ''
}

/** @param {Change} change */
function changeCells (change) {
  const [scale, unit] = change.metric === 'route.errorRate' ? [100, '%'] : [1, change.unit]
  return {
    unit,
    before: number(scale * change.before),
    after: number(scale * change.after),
    interval: `${signed(scale * change.low)} to ${signed(scale * change.high)}`,
    margin: change.decides ? signed(scale * change.margin) : '',
    reading: reading(change),
  }
}

/** @param {Comparison} comparison */
function changeGroups ({ changes }) {
  const busiest = [...new Set(changes.flatMap(({ route }) => route ?? []))].slice(0, MOST_CALM_ROUTES)
  const shown = changes.filter(({ route, verdict, setAside }) => {
    return route === null || busiest.includes(route) || (verdict !== 'unchanged' && setAside !== 'fewRequests')
  })
  return {
    deciding: shown.filter((change) => change.decides),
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
 */
function evidenceSentences (comparison) {
  const { evidence: { unit, before, after }, warmup } = comparison
  const { unlisted } = changeGroups(comparison)
  const both = (/** @type {keyof import('../native/analysis').Startup} */ field) => {
    return `${duration(warmup.before[field])} before and ${duration(warmup.after[field])} after`
  }
  const leftOut = `Left out${warmup.given ? ' by --warmup' : ' as start-up and warm-up'}: each run's first ${both('leftOutMs')}.`
  const early = `Its work took ${both('ownMs')}, and its longest block ${both('longestBlockMs')}.`
  return [
    `Evidence: ${counted(before, unit === 'run' ? 'run' : 'time slice')} before, ${number(after)} after.`,
    ...warmup.before.leftOutMs + warmup.after.leftOutMs > 0 ? [leftOut, early] : ['No warm-up was left out.'],
    `Start-up, until the loop's first turn, took ${both('startupMs')}.`,
    ...unlisted > 0 ? [`--json has ${counted(unlisted, 'more figure')} of quieter routes.`] : [],
  ]
}

module.exports = { changeCells, changeGroups, evidenceSentences }
