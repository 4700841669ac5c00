'use strict'

const { metrics, reader, measure, start, stop, on, off } = require('./lib/instance')

module.exports = { metrics, reader, measure, start, stop, on, off }
