'use strict'

// The work of expanding a group, shared so that the styles differ only in how they schedule it.

const { DEPARTMENTS, TEAMS_PER_DEPARTMENT } = require('./directory')

/** A fraction of a millisecond of work, for the styles that yield. */
const GROUPS_PER_TURN = 20

// Each rule opens an application to one team. Their number sets the cost of visiting a group.
const ACCESS_RULES = Array.from({ length: 100 }, (_, i) => ({
  scope: ['/team', i % DEPARTMENTS, `${i % TEAMS_PER_DEPARTMENT}/`].join('-'),
  application: `app-${i % 60}`,
}))

/**
 * @typedef {object} Expansion
 * @property {(string | null)[]} names every group found so far, the root first
 * @property {number} visited how many of them are done
 * @property {number} members
 * @property {Set<string>} applications
 */

/**
 * @param {string | null} root
 * @returns {Expansion}
 */
function beginExpansion(root) {
  return { names: [root], visited: 0, members: 0, applications: new Set() }
}

/**
 * @param {Expansion} expansion
 * @param {import('./directory').Group} group
 */
function visitGroup(expansion, group) {
  for (const rule of ACCESS_RULES) {
    if (group.path.includes(rule.scope)) expansion.applications.add(rule.application)
  }
  expansion.members += group.headcount
  expansion.names.push(...group.subgroups)
  expansion.visited++
}

/** @param {Expansion} expansion */
function summarize({ names, visited, members, applications }) {
  return { name: names[0], groups: visited, members, applications: [...applications].sort() }
}

module.exports = { GROUPS_PER_TURN, beginExpansion, visitGroup, summarize }
