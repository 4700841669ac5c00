'use strict'

// Finds and ends all that a command has started. Without /proc, that is its own process group and no more.

const fs = require('node:fs')
const { waitUntil } = require('./wait')

/** @typedef {{ pid: number, parent: number, group: number }} Process */

const KILL_TIMEOUT_MS = 5000
const HAS_PROC = fs.existsSync('/proc/self/stat')

/** @type {(pid: number | string, name: string) => string} */
function readProc (pid, name) {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8')
  } catch {
    return ''
  }
}

/**
 * Zombies are left out: in a container with no init process, nothing ever reaps them.
 * @returns {Process[]}
 */
function liveProcesses () {
  const pids = HAS_PROC ? fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name)) : []
  return pids.flatMap((pid) => {
    const stat = readProc(pid, 'stat')
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    // A dying process is shown as a zombie while its other threads still hold its ports.
    const isOver = !stat || (fields[0] === 'Z' && Number(fields[17]) <= 1)
    return isOver ? [] : [{ pid: Number(pid), parent: Number(fields[1]), group: Number(fields[2]) }]
  })
}

/**
 * A pid that a process gives for itself may be another's here, if it has a namespace of its own.
 * @type {(pid: number, entry: string) => boolean}
 */
const hasInEnvironment = (pid, entry) => readProc(pid, 'environ').split('\0').includes(entry)

/** @type {(group: number, signal: NodeJS.Signals | 0) => boolean} */
function signalGroup (group, signal) {
  try {
    return process.kill(-group, signal)
  } catch {
    return false
  }
}

/**
 * Those of `groups` that are still alive, and the groups of their descendants and of `strays`.
 * @type {(groups: number[], strays?: number[]) => number[]}
 */
function liveGroups (groups, strays = []) {
  if (!HAS_PROC) return groups.filter((group) => signalGroup(group, 0))
  const processes = liveProcesses()
  const family = new Set(processes.filter(({ pid, group }) => groups.includes(group) || strays.includes(pid)))
  // A Set's iterator visits what is added meanwhile.
  for (const member of family) {
    for (const other of processes) if (other.parent === member.pid || other.group === member.group) family.add(other)
  }
  // 0 is the group of a process that is just ending. To `kill`, it and 1 mean far more than one group.
  return [...new Set([...family].map(({ group }) => group))].filter((group) => group > 1)
}

/**
 * Asks with SIGTERM, and kills what is left after the grace.
 * @param {number} leader of a session of its own, so that no descendant can be in a stranger's group
 * @param {{ graceMs: number, strays: number[] }} options `strays` are descendants that may have lost their parent
 */
async function endGroups (leader, { graceMs, strays }) {
  let groups = liveGroups([leader], strays)
  const areGone = () => (groups = liveGroups(groups)).length === 0
  for (const group of groups) signalGroup(group, 'SIGTERM')
  if (groups.length === 0 || await waitUntil(areGone, { timeoutMs: graceMs })) return
  await waitUntil(() => {
    for (const group of groups) signalGroup(group, 'SIGKILL')
    return areGone()
  }, { timeoutMs: KILL_TIMEOUT_MS })
}

module.exports = { endGroups, hasInEnvironment }
