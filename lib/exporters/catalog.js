'use strict'

// What both exporters publish: the status, the families of crates/model/src/table.rs, and those of routes and blockers.

const { families } = require('../native/table.json')
const { BLOCKERS } = require('./blocker-family')
const { ROUTE_FAMILIES, UNROUTED } = require('./route-families')

/**
 * @typedef {object} Family
 * @property {string} prometheus
 * @property {string} otel
 * @property {'counter' | 'gauge' | 'histogram'} type
 * @property {boolean} [addsUp] a gauge that merges by its sum, not by its maximum
 * @property {string} unit as OpenTelemetry writes it
 * @property {string} help
 * @property {{ label: string, attribute: string, keys: string[] }} [by] the one dimension, if it has any
 * @property {'lag' | 'tasks' | 'drains' | 'poolWait' | 'routes'} [series] a histogram's source
 */

/** @type {Family & { by: {} }} */
const STATUS = {
  prometheus: 'loopscope_status',
  otel: 'loopscope.status',
  type: 'gauge',
  addsUp: true,
  unit: '{monitor}',
  help: "1 for the monitor's present status, 0 for the others.",
  by: { label: 'status', attribute: 'loopscope.state', keys: ['running', 'degraded', 'stopped', 'unsupported'] },
}

const FAMILIES = [STATUS, .../** @type {Family[]} */ (families), ...ROUTE_FAMILIES, UNROUTED, BLOCKERS]

module.exports = { STATUS, FAMILIES }
