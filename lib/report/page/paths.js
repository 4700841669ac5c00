'use strict'

// Shortens the paths in stacks by the directory that they share.

const { isOwn } = require('../../wording/frames')

/** @param {string} file */
function withoutScheme (file) {
  return file.replace(/^file:\/\//, '')
}

/** @param {import('loopscope').Frame[]} frames */
function sharedBy (frames) {
  const files = frames.map(({ file }) => withoutScheme(file)).filter((file) => file.startsWith('/'))
  const [first = [], ...others] = files.map((file) => file.split('/').slice(0, -1))
  const differs = first.findIndex((name, depth) => others.some((other) => other[depth] !== name))
  const shared = differs === -1 ? first : first.slice(0, differs)
  return shared.length > 1 ? `${shared.join('/')}/` : ''
}

/**
 * With its final slash; empty if only the root is shared. Dependencies that are linked from elsewhere do not count.
 * @param {import('./view').View} view
 */
function commonDirectory ({ figures, hangs, selected }) {
  if (selected) return selected.directory
  const frames = [...figures.blockers, ...figures.stalls.longest, ...figures.hotspots ?? [], ...hangs].flatMap(({ stack }) => stack ?? [])
  return sharedBy(frames) || sharedBy(frames.filter(isOwn))
}

/**
 * @param {string} directory from commonDirectory
 * @param {string} file
 */
function shortened (directory, file) {
  const path = withoutScheme(file)
  return path.startsWith(directory) ? path.slice(directory.length) : path
}

module.exports = { commonDirectory, shortened }
