'use strict'

// Names that tell the threads of a report apart.

const { threadName } = require('../words')

/** @typedef {import('../../../native/detail').Thread} Thread */

/**
 * The script and the labels are named where they differ. Containers can share everything, even the pid, but not the run.
 * @param {Thread[]} threads
 */
function namesOf (threads) {
  const differs = (/** @type {(thread: Thread) => unknown} */ read) => new Set(threads.map(read)).size > 1
  const labels = [...new Set(threads.flatMap((thread) => Object.keys(thread.labels)))]
  const telling = new Set(labels.filter((label) => differs((thread) => thread.labels[label])))
  const showsScript = differs((thread) => thread.script)
  const names = threads.map((thread) => [
    threadName(thread),
    ...showsScript && thread.script ? [thread.script] : [],
    ...Object.entries(thread.labels).filter(([label]) => telling.has(label)).map((pair) => pair.join('=')),
  ].join(', '))
  const isShared = (/** @type {string} */ name) => names.indexOf(name) !== names.lastIndexOf(name)
  return names.map((name, index) => isShared(name) ? `${name}, run ${threads[index].run.slice(0, 8)}` : name)
}

module.exports = { namesOf }
