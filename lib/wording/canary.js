'use strict'

// What only a verdict on two versions that run side by side has to say.

const { counted, duration, instant, number, percent } = require('./format')

const VERSIONS = ['stable version', 'canary']

/**
 * A wait is a guess, so it has no decimals.
 * @type {(ms: number) => string}
 */
function wait (ms) {
  const [unitMs, unit] = ms < 120_000 ? [1000, 's'] : ms < 7_200_000 ? [60_000, 'min'] : [3_600_000, 'h']
  return `Wait about ${Math.ceil(ms / unitMs)} ${unit} more`
}

/** @type {(settling: { waitMs?: number | null, processes?: number | null }) => string} */
function settlingAdvice ({ waitMs, processes }) {
  if (waitMs) return `${wait(waitMs)}, and let --since cover all of that time.`
  return `Waiting will not settle it; ${processes ? `about ${processes}` : 'many more'} processes of each version should.`
}

/** @type {Record<string, (finding: import('../native/analysis').Finding) => string>} */
const CANARY_SENTENCES = {
  tooSoon: ({ waitMs }) => `The versions have not run side by side for long enough after warm-up. ${wait(waitMs)}.`,
  tooFewRequests: ({ side, requests, waitMs }) => `The ${VERSIONS[side]} has served only ${counted(requests, 'request')} after warm-up. ` +
    (waitMs ? `${wait(waitMs)}, or send it more traffic.` : 'Check that it is sent traffic.'),
  canarySilent: ({ silent, targets }) => `${number(silent)} of ${number(targets)} canary processes no longer answer scrapes, ` +
    'so their figures are missing. If one is hung, its hang line names the function.',
  canaryRestarts: ({ restarts }) => `The canary's processes restarted ${counted(restarts, 'time')}, far more often than the stable ones. Their logs say why.`,
  exportedBlocker: ({ name, file, shares: [before, after] }) =>
    `Start at ${name} (${file}): it blocks the loop for ${percent(after)} of the canary's time, and ${percent(before)} of the stable version's.`,
}

/**
 * @param {import('../native/analysis').Comparison} comparison
 * @returns {string[]}
 */
function fleetEvidence ({ evidence: { before, after, from = NaN, to = NaN, labels = [] }, warmup, changes }) {
  const [stable, canary] = [before, after].map((count, side) => `${number(count)} ${count === 1 ? 'process' : 'processes'} of ${labels[side]}`)
  const leftOutMs = Math.max(warmup.before.leftOutMs, warmup.after.leftOutMs)
  return [
    `Evidence: ${stable} as before, and ${canary} as after.`,
    `Both ran for ${duration(to - from)}, from ${instant(from)} UTC.`,
    ...leftOutMs > 0 ? [`Left out${warmup.given ? ' by --warmup' : ' as start-up and warm-up'}: a new process's first ${duration(leftOutMs)}.`] : [],
    ...changes.some(({ setAside }) => setAside === 'buckets') ? ["Routes' percentiles are known only to their bucket. Their means are exact."] : [],
  ]
}

module.exports = { CANARY_SENTENCES, settlingAdvice, fleetEvidence }
