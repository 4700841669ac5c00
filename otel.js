'use strict'

const { producer } = require('./lib/exporters/otel/producer')

module.exports = { producer }
