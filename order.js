'use strict'

const { differences } = require('./lib/order/compare/differences')
const { trace } = require('./lib/order/record/trace')

module.exports = { trace, differences }
