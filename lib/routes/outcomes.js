'use strict'

// How a request ended, in one number: its status, and at most one of the bits. src/api/requests.rs has the bits, and
// crates/model/src/requests.rs the statuses.

const NO_STATUS = 0
const JOB_DONE = 1
const JOB_FAILED = 2
/** Its end cannot be seen. Its time on the loop still goes to its route. */
const UNCOUNTED = 3
const SWITCHING_PROTOCOLS = 101

/** The connection closed after the status and before the end. */
const ABANDONED = 1 << 10
/** It became an event stream or another protocol, and so ended with its head. */
const AT_HEAD = 1 << 11

module.exports = { NO_STATUS, JOB_DONE, JOB_FAILED, UNCOUNTED, SWITCHING_PROTOCOLS, ABANDONED, AT_HEAD }
