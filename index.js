'use strict'

const { metrics, reader, measure, profile, dump, start, stop, withRoute, job, on, off } = require('./lib/monitor/instance')

module.exports = { metrics, reader, measure, profile, dump, start, stop, withRoute, job, on, off }
