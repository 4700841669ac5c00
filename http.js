'use strict'

const { handler } = require('./lib/exporters/http')

module.exports = { handler }
