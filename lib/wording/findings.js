'use strict'

// A comparison's findings, as the sentences of its summary and its warnings.

const { CANARY_SENTENCES, settlingAdvice } = require('./canary')
const { CAUSES } = require('./causes')
const { changeCells, isShare, isShift, worstHarm } = require('./changes')
const { capitalized, counted, duration, number, percent } = require('./format')
const { isOutsideNode, isOwn, keyFrames, shortFrame } = require('./frames')
const { labelled, wordedChange } = require('./labels')
const { noteText } = require('./notes')
const { UNANSWERED_ADVICE } = require('./outcomes')
const { roleText } = require('./roles')
const { POOL_REMEDY } = require('./thread-pool')

/**
 * @typedef {import('../../index').Frame} Frame
 * @typedef {import('../native/analysis').FoundChange} Change
 */

const SIDES = ['before', 'after']
const MOST_LISTED = 3

/** @param {string[]} items */
function listed (items) {
  const shown = items.length > MOST_LISTED + 1 ? [...items.slice(0, MOST_LISTED), `${items.length - MOST_LISTED} more`] : items
  return [shown.slice(0, -1).join(', '), shown.at(-1)].filter(Boolean).join(' and ')
}

/**
 * Its figures as the table has them, and their unit as it follows one.
 * @param {Change} found
 */
function cells (found) {
  const change = wordedChange(found)
  return { ...changeCells(change), label: change.label, ...change.unit && { unit: ` ${change.unit}` } }
}

/** @param {Change} change */
function movement (change) {
  const { label, before, after, interval, unit } = cells(change)
  const direction = before === after ? 'stayed at' : `${change.after > change.before ? 'rose' : 'fell'} from ${before}${unit === '%' ? unit : ''} to`
  return `${label} ${direction} ${after}${unit} (95% confidence: ${interval}${unit})`
}

/** @param {Change} change */
function harmLeftOpen (change) {
  const { label, unit } = cells(change)
  if (isShare(change)) return `${label} ${isShift(change) ? '±' : '+'}${number(100 * worstHarm(change))} points`
  return `${label} +${number(change.high)}${unit} (from ${number(change.before)})`
}

/**
 * Leads with the application's function, which is the one to change.
 * @param {Frame[] | null} stack
 */
function codeIn (stack) {
  const { lead, callee, culprit = callee, callers } = keyFrames(stack)
  if (!lead) return ''
  const caller = callers.filter(isOwn(lead) ? isOwn : isOutsideNode).find((frame) => frame.function !== lead.function && frame.function !== '<anonymous>')
  const busyIn = culprit && isOutsideNode(culprit) ? `, busy in ${shortFrame(culprit)}` : ''
  return `${shortFrame(lead)}${caller ? `, called from ${caller.function}` : ''}${busyIn}`
}

/** @param {import('../../index').Blocker} blocker */
function blockerName (blocker) {
  const name = (codeIn(blocker.stack) || shortFrame(blocker)) + onRoute(blocker.route)
  return name.includes('), ') ? `${name},` : name
}

/** @type {(hang: import('../native/analysis').Hang) => string} */
const hung = ({ blockedMs, stack, ended }) =>
  `hung for at least ${duration(blockedMs)}${stack?.length ? ` in ${codeIn(stack)}` : ''}${ended ? '' : ', until its recording ended'}`
/** @type {(change: Change) => string} */
const moved = (change) => `${capitalized(movement(change))}.`
/** @type {(change: Change) => string} */
const margin = (change) => cells(change).margin + cells(change).unit
/** @type {(change: Change, wouldMatter: boolean) => string} */
const doubt = (change, wouldMatter) =>
  wouldMatter ? 'That would matter, but could be chance' : `A ${isShift(change) ? 'shift' : 'rise'} beyond the margin of ${margin(change)} is not ruled out`
/** @type {(changes: Change[]) => string} */
const labels = (changes) => listed(changes.map((change) => labelled(change).label))
/** @type {(route: string | null) => string} */
const onRoute = (route) => route ? `, on ${route}` : ''
/** @type {(handler: Frame | null) => string} */
const runsIn = (handler) => handler ? ` Its code runs in ${shortFrame(handler)}.` : ''
/** @type {(ms: number[]) => string} */
const fromTo = ([before, after]) => `from ${duration(before)} to ${duration(after)}`
/** @type {(blocking: import('../native/analysis').Blocking) => string} */
const pace = ({ meanMs, perSecond }) => `${duration(meanMs)} ${number(perSecond)} times a second`
/** @type {(starved: number[]) => string} */
const withheld = ([before, after]) => `The machine withheld ${percent(before)} of the loop's busy time before and ${percent(after)} after`
/** @type {(sides: number[]) => string} */
const recorded = (sides) => `${sides.length > 1 ? 'Both sides were' : `The ${SIDES[sides[0]]} side was`} recorded`

/** @type {(shares: number[]) => string} */
const shift = (shares) => shares.map((share) => `${number(100 * share)}%`).join(' to ')

/** @type {(status: string, rose: boolean) => string} */
function shiftAdvice (status, rose) {
  if (status[0] !== '4') return 'Under the same load, requests now get another answer: look for a branch that the old code took otherwise.'
  return rose
    ? 'Requests that the old code let through are now refused: look for a `catch` that turns a new error into a refusal.'
    : 'Requests that the old code refused now get through: look for a check that is not awaited, or whose result is dropped.'
}

/** @type {Record<string, (finding: import('../native/analysis').Finding) => string>} */
const SENTENCES = {
  newHang: ({ hang }) => `The loop of process ${hang.pid}${hang.host ? ` on ${hang.host}` : ''} ${hung(hang)}.`,
  unmetLimit: ({ metric, limit, value, route }) => value === null
    ? `The limit on ${metric} could not be checked: the after side did not measure it${route ? ` for a route named ${route}` : ''}.`
    : `Over the limit: ${metric} is ${number(value)}${route ? ` on ${route}` : ''}, and may be ${limit}.`,
  nothingLeft: ({ side, role }) => `Too little data ${SIDES[side]}: nothing is left of its ${roleText(role)} after warm-up. Record for longer, under load.`,
  tooLittle: ({ side, intervals, leastIntervals, ms, leastMs, moreMs }) =>
    `Too little data ${SIDES[side]}: ${intervals} of the ${leastIntervals} active intervals needed after warm-up, and ${duration(ms)} ` +
    `of at least ${duration(leastMs)}. Record about ${duration(Math.ceil(moreMs / 1000) * 1000)} more.`,
  nothingCompared: () => 'No figure could be compared; record both sides under the same load.',
  withinMargins: ({ deciding }) => `All ${deciding} deciding figures are shown to be within their margins.`,
  notRuledOut: ({ changes }) => `The largest harm that is not ruled out: ${changes.map(harmLeftOpen).join('; ') || 'none'}.`,
  startAt: ({ frame, route, isDrain }) => `Start at ${shortFrame(frame)}${onRoute(route)}: ` +
    (isDrain ? 'it, or the loop that calls it, awaits again and again without a yield.' : 'it holds the loop.'),
  moved: ({ change }) => moved(change),
  undecided ({ change, wouldMatter, runsNeeded }) {
    const advice = runsNeeded ? `about ${runsNeeded} runs a side should settle it` : 'record longer runs, and more of them, under steadier load'
    return `${moved(change)} ${doubt(change, wouldMatter)}; ${advice}.`
  },
  undecidedByMix: ({ change }) => `${moved(change)} The mix of requests differs too much to trust that; record both sides under the same load.`,
  undecidedByNoise: ({ change, starved }) =>
    `${moved(change)} ${withheld(starved)}, which could explain or hide a difference; record again on a quieter machine, with the sides in turns.`,
  newBlocker ({ blocker, blocker: { count, totalMs } }) {
    const held = count === 1 ? `once for ${duration(totalMs)}` : `${counted(count, 'time')} for ${duration(totalMs / Math.max(count, 1))} each`
    return `New blocker: ${blockerName(blocker)} held the loop ${held}.`
  },
  grownBlocker: ({ blocker }) => `Blocker ${blockerName(blocker)} grew from ${pace(blocker.before)} to ${pace(blocker.after)}.`,
  dearerCode: ({ frame, route }) => `Time grew the most in ${shortFrame(frame)}${onRoute(route)}.`,
  grownPhase: ({ phase }) => `The growth is mostly in the ${phase} phase.`,
  longerDrains: ({ evidence }) => `It is microtasks: ${evidence ? movement(evidence) : 'drains grew longer'}. ${CAUSES.microtasks.advice}`,
  longerTasks: () => `It is not microtasks, but long synchronous work. ${CAUSES.callback.advice}`,
  moreTasks: () => `It is not microtasks, nor one long task, but many callbacks in one turn. ${CAUSES.backlog.advice}`,
  routeFails ({ status, shares, handler }) {
    const went = status ? `went from ${shift(shares)} of its requests` : ''
    if (status === 'none') return `Those that got no answer ${went}. ${UNANSWERED_ADVICE}${runsIn(handler)}`
    const what = status ? `Status ${status} ${went}` : 'Its requests now end in a status of 500 or more, or in no answer'
    return `${what}: look for a rejection or a thrown error that the old code did not have.${runsIn(handler)}`
  },
  routeAbandoned: ({ handler }) => `Its clients leave after the status: look for a response that is never ended.${runsIn(handler)}`,
  fewerErrors: () => 'Check that those errors were fixed, and are not swallowed by a missing `await` or a new `catch`.',
  statusShifts: ({ status, rose, handler }) => `${shiftAdvice(status, rose)}${runsIn(handler)}`,
  middlewareShifts: ({ status, rose, route }) => `That is a share of all requests, answered by middleware or by no route${
    route ? `, and ${route} ${rose ? 'lost' : 'gained'} most of them` : ''}. ${shiftAdvice(status, rose)}`,
  sharedWait ({ routes, faster, handler }) {
    const what = routes.length > 1
      ? `${listed(routes)} slowed together, and the loop does not explain it. So they share something, such as a pool or a lock.`
      : 'Only its slowest requests wait longer, and the loop does not explain it. They may queue for something, such as a pool or a lock.'
    const where = faster ? `${faster} got faster meanwhile, so look there` : 'Look'
    return `${what} ${where} for a lost limit on concurrency, such as a \`Promise.all\` in place of \`eachLimit\`.${runsIn(handler)}`
  },
  routeWaitsForPool: ({ meanWaitMs, handler }) => `The mean wait for the thread pool rose ${fromTo(meanWaitMs)}. ${POOL_REMEDY}${runsIn(handler)}`,
  routeWaits: ({ handler }) => 'The loop does not explain it, so it waits longer: look for calls that ran side by side and are now awaited ' +
    `one after another, and join them with \`Promise.all\`.${runsIn(handler)}`,
  alsoWorse: ({ routes }) => `Also worse: ${listed(routes)}.`,

  oldHang: ({ hang }) => `The after side ${hung(hang)}, but the before side did the like.`,
  trafficDiffers: ({ rates: [before, after] }) =>
    `Traffic differs: ${number(before)} requests a second for each thread before, ${number(after)} after. Lag grows with load.`,
  nodeDiffers: ({ versions: [before, after] }) => `The Node version differs: ${before.join(', ')} before, ${after.join(', ')} after.`,
  detailDiffers: () => '`detail` differs, which changes the cost of monitoring; only what both sides measured is compared.',
  withoutRoutes: ({ sides }) => `${recorded(sides)} without routes, so slower or failing requests cannot be seen.`,
  withoutStatuses: ({ sides }) => `${recorded(sides)} by an earlier release, so statuses below 500 and open requests cannot be compared.`,
  withoutScheduling: ({ sides }) => `${recorded(sides)} without CPU time and starved time, so a busy machine cannot be told from slower code.`,
  rareBlock: ({ longestMs }) => `The longest block grew ${fromTo(longestMs)}, too rarely to decide the verdict.`,
  warmupBlock: ({ longestMs }) => `The longest block in warm-up grew ${fromTo(longestMs)}; \`--warmup 0\` would count it.`,
  oneSidedRole: ({ role, side, hasNone }) => `Not compared: ${roleText(role)}, since the ${SIDES[side]} side has ${hasNone ? 'none' : 'too little of them'}.`,
  tooManyRoles: ({ role, most }) => `Not compared: ${roleText(role)}. Only ${most} roles of thread are; compare its recordings on their own.`,
  oneSidedRoutes: ({ side, routes }) => `Only the ${SIDES[side]} side has requests to ${listed(routes)}.`,
  asideForNoise: ({ changes, starved }) => `${withheld(starved)}. Set aside, in favour of figures that it does not blur: ${labels(changes)}.`,
  asideForTraffic: ({ changes }) => `Set aside, since the traffic differs: ${labels(changes)}.`,
  asideForMix: ({ route, shares: [before, after] }) => `The mix of requests differs: ${route} was ${percent(before)} of them before and ` +
    `${percent(after)} after. Each route is judged on its own, and the whole loop is not.`,
  asideForAttribution: ({ routes }) => `The loop time of ${listed(routes)} is set aside: one side's callbacks were not followed to their requests.`,
  asideForUnrouted: () => 'More than half of the loop time has no route, so loop time by route is set aside. Own time covers all of it.',
  asideForFewRequests: ({ routes }) => `Too few requests to rule out a change on ${listed(routes)}.`,
  note: ({ side, note }) => `${capitalized(SIDES[side])}: ${noteText(note)}`,

  ...CANARY_SENTENCES,
  unsettled: ({ change, wouldMatter, waitMs, processes }) => `${moved(change)} ${doubt(change, wouldMatter)}. ${settlingAdvice({ waitMs, processes })}`,
  unsettledByMix: ({ change }) => `${moved(change)} The mix of requests differs too much to trust that; send both versions the same kinds.`,
  unsettledByNoise: ({ change, starved }) =>
    `${moved(change)} ${withheld(starved)}, which could explain or hide a difference; give both versions the same CPU, and enough of it.`,
}

/** @type {(finding: import('../native/analysis').Finding) => string} */
const findingText = (finding) => SENTENCES[finding.kind](finding)

/** @type {(found: import('../native/analysis').FoundComparison) => import('../native/analysis').Comparison} */
const wordedComparison = (found) => ({
  ...found,
  summary: found.summary.map(findingText),
  warnings: found.warnings.map(findingText),
  changes: found.changes.map(wordedChange),
  peaks: found.peaks.map(labelled),
})

module.exports = { findingText, wordedComparison }
