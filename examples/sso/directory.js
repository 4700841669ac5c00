'use strict'

// A made-up company: `everyone` holds 40 departments, and each department holds 49 teams.

const { Refusal } = require('./protocol')

const DEPARTMENTS = 40
const TEAMS_PER_DEPARTMENT = 49

/** @typedef {{ name: string, path: string, headcount: number, subgroups: string[] }} Group */

/** @type {Map<string, Group>} */
const groups = new Map()

/**
 * @param {Group | null} parent
 * @param {string} name
 * @param {number} headcount
 */
function addGroup(parent, name, headcount) {
  /** @type {Group} */
  const group = { name, path: [parent?.path ?? '/', name, '/'].join(''), headcount, subgroups: [] }
  groups.set(name, group)
  parent?.subgroups.push(name)
  return group
}

const everyone = addGroup(null, 'everyone', 0)
for (let d = 0; d < DEPARTMENTS; d++) {
  const department = addGroup(everyone, `dept-${d}`, 1)
  for (let t = 0; t < TEAMS_PER_DEPARTMENT; t++) addGroup(department, `team-${d}-${t}`, 3 + ((d + t) % 9))
}

/**
 * Answers at once, as a directory client does from a warm cache. So awaiting it never gives the loop a turn.
 * @param {string | null} name
 * @param {import('./protocol').Callback<Group>} callback
 */
function findGroup(name, callback) {
  if (!name) return callback(new Refusal(400, 'missing_group'))
  const group = groups.get(name)
  if (!group) return callback(new Refusal(404, 'unknown_group'))
  callback(null, group)
}

module.exports = { findGroup, DEPARTMENTS, TEAMS_PER_DEPARTMENT }
