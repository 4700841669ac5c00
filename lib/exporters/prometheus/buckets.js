'use strict'

// Bucket bounds in seconds. They are not an option, since histograms merge only where their bounds agree.

const WORK = [0.0001, 0.001, 0.005, 0.01, 0.05, 0.1, 1]

const BUCKETS = {
  // The bound at 0 holds the time asleep, so that an idle loop's quantiles are 0 and not interpolated.
  lag: [0, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  tasks: WORK,
  drains: WORK,
  poolWait: [0, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
  routes: [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
}

module.exports = { BUCKETS }
