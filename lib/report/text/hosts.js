'use strict'

const { counted, duration, number } = require('../../wording/format')
const { indented, table } = require('./layout')

const MOST_HOSTS = 8

/** @param {import('../../native/analysis').Report} report */
function hostsText ({ hosts }) {
  if (hosts.length < 2) return []
  const rows = hosts.slice(0, MOST_HOSTS).map(({ host, requests, stalls, stalledMs, lagMaxMs }) => {
    return [`  ${host}`, number(requests), number(stalls), duration(stalledMs), duration(lagMaxMs)]
  })
  const rest = hosts.length > MOST_HOSTS ? [`and ${counted(hosts.length - MOST_HOSTS, 'calmer host')}, which --json lists`] : []
  return [...table([['Hosts (--where host=NAME)', 'requests', 'stalls', 'stalled', 'lag max'], ...rows]), ...indented(rest)]
}

module.exports = { hostsText }
