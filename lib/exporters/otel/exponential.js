'use strict'

// OpenTelemetry's exponential buckets, at one fixed scale.

/** Each bucket is 19% wider than the one before. */
const SCALE = 2
const PER_OCTAVE = 2 ** SCALE
/** From 2^-20 s, about a microsecond, to beyond the longest time that is recorded: within the usual 160 buckets. */
const FIRST_INDEX = -20 * PER_OCTAVE
const BUCKET_COUNT = 38 * PER_OCTAVE

/** The first bound ends the zero bucket. Bucket i then runs from 2^(i/4), exclusive, to 2^((i+1)/4). */
const BOUNDS = Array.from({ length: BUCKET_COUNT + 1 }, (_, index) => 2 ** ((FIRST_INDEX + index) / PER_OCTAVE))

/** @param {number[]} buckets the count of the zero bucket and of each other one, the empty overflow, then the sum */
function toHistogram ([zeroCount, ...rest]) {
  const counts = rest.slice(0, -2)
  const first = Math.max(counts.findIndex((count) => count > 0), 0)
  while (counts.at(-1) === 0) counts.pop()
  return {
    count: counts.reduce((total, count) => total + count, zeroCount),
    sum: rest.at(-1),
    scale: SCALE,
    zeroCount,
    positive: { offset: FIRST_INDEX + first, bucketCounts: counts.slice(first) },
    negative: { offset: 0, bucketCounts: [] },
  }
}

const bounds = { lag: BOUNDS, tasks: BOUNDS, drains: BOUNDS, poolWait: BOUNDS, routes: BOUNDS }

module.exports = { bounds, dataPointType: 1, toHistogram }
