'use strict'

const { register } = require('./lib/exporters/prometheus/registry')
const { text, contentType } = require('./lib/exporters/prometheus/text')
const { includeWorkers, reportToMain } = require('./lib/exporters/prometheus/workers')

module.exports = { register, text, contentType, includeWorkers, reportToMain }
